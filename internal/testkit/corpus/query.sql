SELECT url, title, content FROM (
  -- searx wants SELECT first and adds a LIMIT. Each page appears once, with its best passage.
  SELECT url, title, passage AS content, min(rank) AS best FROM docs
  WHERE docs MATCH (
    -- Any word matches, and any two adjacent Japanese characters, as index.py has them.
    WITH RECURSIVE letters(rest) AS (
      SELECT :query UNION ALL SELECT substr(rest, 2) FROM letters WHERE length(rest) > 1
    )
    SELECT '"' || group_concat(CASE
      WHEN rest GLOB '[0-9A-Za-zÀ-ž]*' THEN substr(rest, 1, 1)
      WHEN rest GLOB '[ぁ-ヺー-鿿][ぁ-ヺー-鿿]*' THEN '" OR "' || substr(rest, 1, 2)
      ELSE '" OR "'
    END, '') || '"' FROM letters
  )
  GROUP BY url
) ORDER BY best
