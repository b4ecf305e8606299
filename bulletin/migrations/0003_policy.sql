-- The classes, joined by commas, for which its text is withheld. They stay, whatever AGENT.yaml comes to say.
ALTER TABLE tasks ADD COLUMN sealed     TEXT NOT NULL DEFAULT '';
ALTER TABLE tasks ADD COLUMN class_rule TEXT NOT NULL DEFAULT ''; -- what gave it its classes
ALTER TABLE tasks ADD COLUMN writer     TEXT NOT NULL DEFAULT ''; -- who wrote its prompt
ALTER TABLE tasks ADD COLUMN released   INTEGER NOT NULL DEFAULT 0;
ALTER TABLE tasks ADD COLUMN to_release INTEGER NOT NULL DEFAULT 0; -- it waits for the operator to decide
CREATE INDEX tasks_to_release ON tasks (id) WHERE to_release;

ALTER TABLE messages ADD COLUMN sealed TEXT NOT NULL DEFAULT '';
