-- One row, which is filled and emptied to find out whether a full disk has room again.
CREATE TABLE trial (filling BLOB);
INSERT INTO trial VALUES (NULL);
