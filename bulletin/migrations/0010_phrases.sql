-- What oyakata itself says is kept as a phrase, in JSON, so that it can be read in either language.
-- Prose is a phrase too, as a string.
UPDATE tasks SET step = json_quote(step);
UPDATE attempts SET late = json_quote(late);

-- Messages and audit rows keep their English beside it, since models read the first and hashes cover the second.
ALTER TABLE messages ADD COLUMN words TEXT NOT NULL DEFAULT '""';
ALTER TABLE audit ADD COLUMN detail_words TEXT NOT NULL DEFAULT '""';
ALTER TABLE audit ADD COLUMN endpoint_words TEXT NOT NULL DEFAULT '""';

-- Why an attempt failed. The task keeps only its latest failure.
ALTER TABLE attempts ADD COLUMN failure TEXT NOT NULL DEFAULT '""';
