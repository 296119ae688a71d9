/* Applies edits to a statement's text, and traces positions back to the client's. */
#include "policy/editor.h"

#include <stdlib.h>
#include <string.h>

struct edit {
    size_t start, end, order;
    const char *before;
    const char *after; /* NULL if `before` replaces the span */
};

/* From byte `at` up to the next piece, the text is a copy from byte `source` on, or added there. */
struct piece {
    size_t at, source;
    bool added;
};

struct text_map {
    struct piece *pieces; /* at least one, and the first at 0 */
    size_t count;
};

static void add_edit(struct editor *editor, struct span span, const char *before, const char *after)
{
    const struct edit edit = {span.start, (size_t)span.start + span.length, editor->count, before,
                              after};

    *ARENA_PUSH(editor->arena, editor->edits, editor->count) = edit;
    editor->added_bytes += strlen(before) + (after ? strlen(after) : 0);
}

void editor_replace(struct editor *editor, struct span span, const char *text)
{
    add_edit(editor, span, text, NULL);
}

void editor_overrule(struct editor *editor, struct span span, const char *text)
{
    for (size_t i = 0; i < editor->count; i++) {
        struct edit *edit = &editor->edits[i];

        if (edit->start >= span.start && edit->start < span_end(span) &&
            edit->end <= span_end(span))
            *edit = (struct edit){span.start, span.start, edit->order, "", ""};
    }
    editor_replace(editor, span, text);
}

void editor_wrap(struct editor *editor, struct span span, const char *before, const char *after)
{
    add_edit(editor, span, before, after);
}

void editor_insert(struct editor *editor, size_t offset, const char *text)
{
    add_edit(editor, (struct span){(uint32_t)offset, 0}, text, "");
}

/* By start; then insertions, then the outer edit before the inner one. */
static int compare_edits(const void *left_edit, const void *right_edit)
{
    const struct edit *left = left_edit, *right = right_edit;

    if (left->start != right->start)
        return left->start < right->start ? -1 : 1;
    if (left->end != right->end)
        return left->end == left->start || (right->end != right->start && left->end > right->end)
                   ? -1
                   : 1;
    if (left->end > left->start && !left->after != !right->after)
        return left->after ? -1 : 1;
    return left->order < right->order ? -1 : 1;
}

static const struct piece *piece_at(const struct text_map *map, size_t offset)
{
    static const struct piece whole;
    size_t low = 0, high = map ? map->count : 0;

    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;

        if (map->pieces[middle].at <= offset)
            low = middle;
        else
            high = middle;
    }
    return map ? &map->pieces[low] : &whole;
}

size_t text_map_trace(const struct text_map *map, size_t offset)
{
    const struct piece *piece = piece_at(map, offset);

    return piece->source + (piece->added ? 0 : offset - piece->at);
}

struct writer {
    const struct editor *editor;
    char *text;
    size_t length;
    size_t copied; /* bytes of the base that are dealt with */
    struct text_map *map;
};

static bool is_word_or_quote(char byte)
{
    return (byte & 0x80) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           (byte >= '0' && byte <= '9') || (byte && strchr("_$'\"`", byte));
}

static bool would_fuse(char left, char right)
{
    return (is_word_or_quote(left) && is_word_or_quote(right)) || (left == '-' && right == '-') ||
           (left == '/' && right == '*');
}

/* Appends `bytes`, and returns where they start. */
static size_t put(struct writer *writer, const char *bytes, size_t length)
{
    if (length && writer->length && would_fuse(writer->text[writer->length - 1], bytes[0]))
        writer->text[writer->length++] = ' ';
    memcpy(writer->text + writer->length, bytes, length);
    writer->length += length;
    return writer->length - length;
}

static void note_piece(struct writer *writer, size_t at, size_t base_offset, bool added)
{
    const struct text_map *earlier = writer->editor->base.map;

    *ARENA_PUSH(writer->editor->arena, writer->map->pieces, writer->map->count) = (struct piece){
        at, text_map_trace(earlier, base_offset), added || piece_at(earlier, base_offset)->added};
}

static void put_added(struct writer *writer, const char *text, size_t base_offset)
{
    note_piece(writer, put(writer, text, strlen(text)), base_offset, true);
}

/* Copies the base up to `end`, with the pieces of its own map. */
static void copy_to(struct writer *writer, size_t end)
{
    const struct sql_text *base = &writer->editor->base;
    size_t from = writer->copied, at = put(writer, base->text + from, end - from);

    note_piece(writer, at, from, false);
    if (base->map)
        for (const struct piece *next = piece_at(base->map, from) + 1;
             next < base->map->pieces + base->map->count && next->at <= end; next++)
            note_piece(writer, at + next->at - from, next->at, false);
    writer->copied = end;
}

bool editor_apply(struct editor *editor, struct sql_text *edited)
{
    struct arena *arena = editor->arena;

    if (editor->count == 0) {
        *edited = editor->base;
        return true;
    }
    /* An edit has at most four seams, and each may need a space. */
    size_t room = editor->base.length + editor->added_bytes + 4 * editor->count + 1, depth = 0;
    struct writer writer = {editor, arena_alloc(arena, room),
                            .map = arena_alloc(arena, sizeof *writer.map)};
    const struct edit **open = arena_array(arena, editor->count, sizeof *open);

    qsort(editor->edits, editor->count, sizeof *editor->edits, compare_edits);
    for (size_t i = 0; i <= editor->count; i++) {
        const struct edit *edit = i < editor->count ? &editor->edits[i] : NULL;

        for (; depth && (!edit || open[depth - 1]->end <= edit->start); depth--) {
            copy_to(&writer, open[depth - 1]->end);
            put_added(&writer, open[depth - 1]->after, writer.copied);
        }
        if (!edit)
            break;
        if (edit->start < writer.copied ||
            edit->end > (depth ? open[depth - 1]->end : editor->base.length))
            return false;
        copy_to(&writer, edit->start);
        put_added(&writer, edit->before, edit->start);
        if (edit->after)
            open[depth++] = edit;
        else
            writer.copied = edit->end;
    }
    copy_to(&writer, editor->base.length);
    *edited = (struct sql_text){writer.text, writer.length, writer.map};
    return true;
}
