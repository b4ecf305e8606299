ALTER TABLE tasks ADD COLUMN node TEXT NOT NULL DEFAULT ''; -- where it runs or last ran; empty is the hub's machine
ALTER TABLE tasks ADD COLUMN pin  TEXT NOT NULL DEFAULT ''; -- the node that it was asked to run on

ALTER TABLE attempts ADD COLUMN node TEXT NOT NULL DEFAULT '';
ALTER TABLE attempts ADD COLUMN late TEXT NOT NULL DEFAULT ''; -- how it ended, heard after it was taken for lost
