/* Reads the policy for `levee check` and `levee doctor`, and prints its notes. */
#include "proxy/tools/commands/policy_file.h"

#include "policy/file/load.h"
#include "proxy/common/paths.h"

#include <stdio.h>

static void print_note(const char *path, const struct policy_note *note)
{
    static const char *const labels[] = {
        [POLICY_RISK] = "risk warning",
        [POLICY_WARNING] = "warning",
        [POLICY_MALFORMED] = "malformed",
        [POLICY_REJECTED] = "policy rejected",
    };

    fprintf(stderr, "%s: line %u, column %u: %s: %s\n", path, note->line, note->column,
            labels[note->kind], note->message);
}

struct policy_file_result policy_file_load(const char *flag, bool strict,
                                           enum policy_note_kind least, struct arena *arena)
{
    struct policy_file_result result = {.path = paths_policy(flag, arena)};
    struct buf text = {0};
    struct fault fault;
    struct policy_notes notes = {0};
    enum policy_file outcome = paths_read_policy(result.path, &text, &fault);

    if (outcome != POLICY_FILE_READ)
        fprintf(stderr, "levee: %s: %s\n",
                outcome == POLICY_FILE_GROUP_WRITABLE ? "warning" : "error", fault.message);
    if (outcome == POLICY_FILE_READ || outcome == POLICY_FILE_GROUP_WRITABLE)
        result.policy =
            (strict ? policy_load_strictly : policy_load)(text.data, text.length, arena, &notes);
    buf_wipe(&text);
    for (size_t i = 0; i < notes.count; i++) {
        result.malformed |= notes.items[i].kind >= POLICY_MALFORMED;
        if (notes.items[i].kind >= least)
            print_note(result.path, &notes.items[i]);
    }
    return result;
}
