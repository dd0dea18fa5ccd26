INSERT INTO elements (key, world, id, type, hidden, adopted, created_at, updated_at, change_seq,
    created_by, changed_by, changed_via, changed_client, feed_seq, feed_at, name, folded_name,
    folded_supertype, folded_subtype, world_date, is_room, is_proposed, is_aid, size, mentions,
    fields, extensions, image_url)
VALUES (COALESCE((SELECT MAX(key) FROM elements), 0) + 1, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10,
    ?11, ?12, ?13, ?14, ?15, ?16, ?17, ?18, ?19, ?20, ?21, ?22, ?23, ?24, ?25, ?26, ?27)
ON CONFLICT (world, id) DO UPDATE SET hidden = ?4, adopted = ?5, updated_at = ?7, change_seq = ?8,
    created_by = ?9, changed_by = ?10, changed_via = ?11, changed_client = ?12, feed_seq = ?13,
    feed_at = ?14, name = ?15, folded_name = ?16, folded_supertype = ?17, folded_subtype = ?18,
    world_date = ?19, is_room = ?20, is_proposed = ?21, is_aid = ?22, size = ?23, mentions = ?24,
    fields = ?25, extensions = ?26, image_url = ?27
RETURNING key
