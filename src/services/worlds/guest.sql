-- A guest's slice of the world: 2 where it sees the element `e` whole, and 1 as a stub.
CASE
    WHEN e.created_by = ?2 THEN 2
    WHEN e.hidden = 1 THEN 0

    -- What lists its Character. A Narrative's list says only who the story is about.
    WHEN (e.type IN ('collective', 'construct', 'event', 'relation', 'title')
            OR (e.type = 'narrative' AND e.folded_supertype = 'message'))
        AND EXISTS (SELECT 1 FROM links l
            WHERE l.world = ?1 AND l.source = e.id AND l.field = 'characters' AND l.target = ?3)
        THEN 2

    -- Messages to everyone.
    WHEN e.type = 'narrative' AND e.folded_supertype = 'message'
        AND NOT EXISTS (SELECT 1 FROM links l
            WHERE l.world = ?1 AND l.source = e.id AND l.field = 'characters')
        THEN 2

    -- What its Character narrates, and what one of its circles holds.
    WHEN e.type = 'narrative' AND EXISTS (SELECT 1 FROM links l
        WHERE l.world = ?1 AND l.source = e.id AND ((l.field = 'narrator' AND l.target = ?3)
            OR (l.field = 'collectives' AND EXISTS (SELECT 1 FROM links circle, elements c
                WHERE circle.world = ?1 AND circle.source = l.target
                    AND c.world = ?1 AND c.id = l.target AND c.hidden = 0
                    AND circle.field = 'characters' AND circle.target = ?3))))
        THEN 2

    -- The Characters that members play.
    WHEN e.type = 'character' AND EXISTS (SELECT 1 FROM members m
        WHERE m.world = ?1 AND m.plays = e.id AND m.removed_at IS NULL)
        THEN 2

    -- The Charter, and the Objects that it names.
    WHEN e.type IN ('law', 'object') AND EXISTS (SELECT 1
        FROM (SELECT c.id FROM elements c WHERE c.world = ?1 AND c.is_charter = 1 AND c.hidden = 0
            ORDER BY c.created_at DESC LIMIT 1) AS charter
        WHERE charter.id = e.id OR EXISTS (SELECT 1 FROM links l
            WHERE l.world = ?1 AND l.source = charter.id
                AND l.field = 'charter_skill' AND l.target = e.id))
        THEN 2

    -- What its Character links to.
    WHEN EXISTS (SELECT 1 FROM links l WHERE l.world = ?1 AND l.target = e.id AND l.source = ?3)
        THEN 1

    ELSE 0
END
