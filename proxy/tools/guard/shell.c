/* The grammar of sh and bash, as far as it decides which words are commands. */
#include "proxy/tools/guard/shell.h"

#include "base/buf.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define WORD_ENDS " \t\r\n;&|()<>"

/* A here-document whose text starts on the next line. */
struct document {
    struct shell_command *command;
    const char *delimiter;
    bool strips_tabs, expands;
};

struct parser {
    const char *at;
    struct arena *arena;
    struct shell_command **tail;
    unsigned depth;
    bool too_deep;
    bool in_arithmetic; /* the next list stands inside (( */
    struct document *documents;
    size_t document_count;
};

/* The commands between a pair of parentheses, or of the whole script. */
struct list {
    struct shell_command *command; /* the one being read */
    bool arithmetic;               /* so << is a shift */
    bool in_test;                  /* between [[ and ]], where && joins no commands */
    bool in_patterns;              /* where a case expects pattern) */
    bool skips_word;
    unsigned cases;
};

struct word_builder {
    struct buf text;
    bool quoted, expands, globs;
};

static void parse_list(struct parser *parser, bool nested);
static void read_expansion(struct parser *parser, struct word_builder *word);

static bool accept(struct parser *parser, const char *spelling)
{
    size_t length = strlen(spelling);
    bool found = strncmp(parser->at, spelling, length) == 0;

    parser->at += found ? length : 0;
    return found;
}

static bool descend(struct parser *parser)
{
    if (parser->depth < SHELL_MAX_NESTING) {
        parser->depth++;
        return true;
    }
    parser->too_deep = true;
    parser->at += strlen(parser->at);
    return false;
}

size_t shell_assigned_name(const char *text)
{
    size_t length = 0;

    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return text[length + (text[length] == '+')] == '=' ? length : 0;
}

/* ---- Words ---- */

/* Up to and past `close`, by the rules of double quotes. */
static void read_expanding(struct parser *parser, struct word_builder *word, char close)
{
    while (*parser->at && *parser->at != close) {
        if (accept(parser, "\\\n"))
            continue;
        if (*parser->at == '$' || *parser->at == '`') {
            read_expansion(parser, word);
            continue;
        }
        parser->at += *parser->at == '\\' && parser->at[1] && strchr("$`\"\\}", parser->at[1]);
        buf_putc(&word->text, *parser->at++);
    }
    parser->at += *parser->at != '\0';
}

static void read_backquoted(struct parser *parser)
{
    struct buf script = {0};

    for (; *parser->at && *parser->at != '`'; parser->at++) {
        parser->at += *parser->at == '\\' && parser->at[1] && strchr("$`\\", parser->at[1]);
        buf_putc(&script, *parser->at);
    }
    const char *after = parser->at + (*parser->at != '\0');

    parser->at = arena_keep(parser->arena, &script);
    parse_list(parser, false);
    parser->at = after;
}

/* At a $, a backquote, <( or >(. The word gets it as it was written. */
static void read_expansion(struct parser *parser, struct word_builder *word)
{
    const char *start = parser->at;

    if (!descend(parser))
        return;
    if (accept(parser, "`")) {
        read_backquoted(parser);
    } else if (accept(parser, "${")) {
        struct word_builder inner = {0};

        read_expanding(parser, &inner, '}');
        buf_free(&inner.text);
    } else if (*++parser->at == '(') {
        parser->at++;
        parse_list(parser, true);
    }
    parser->depth--;
    word->expands = true;
    buf_put(&word->text, start, (size_t)(parser->at - start));
}

/* After the backslash of an escape in $'...'. */
static char read_escape(struct parser *parser)
{
    size_t most = *parser->at == 'x' ? 2 : *parser->at == 'u' ? 4 : *parser->at == 'U' ? 8 : 0;
    bool octal = *parser->at >= '0' && *parser->at <= '7';
    char digits[9] = "", *end;

    if (!most && !octal) {
        char letter = *parser->at++;

        return letter == 'n' ? '\n' : letter == 't' ? '\t' : letter;
    }
    parser->at += !octal;
    memcpy(digits, parser->at, strnlen(parser->at, octal ? 3 : most));
    unsigned long value = strtoul(digits, &end, octal ? 8 : 16);

    parser->at += end - digits;
    return value && value < 0x80 ? (char)value : '?';
}

static void read_single_quoted(struct parser *parser, struct word_builder *word, bool escapes)
{
    while (*parser->at && !accept(parser, "'")) {
        char byte = *parser->at++;

        buf_putc(&word->text, escapes && byte == '\\' && *parser->at ? read_escape(parser) : byte);
    }
}

static bool at_process_substitution(const struct parser *parser)
{
    return (*parser->at == '<' || *parser->at == '>') && parser->at[1] == '(';
}

static bool read_quoted(struct parser *parser, struct word_builder *word)
{
    if (accept(parser, "'"))
        read_single_quoted(parser, word, false);
    else if (accept(parser, "$'"))
        read_single_quoted(parser, word, true);
    else if (accept(parser, "\"") || accept(parser, "$\""))
        read_expanding(parser, word, '"');
    else if (*parser->at == '\\' && parser->at[1] && accept(parser, "\\"))
        buf_putc(&word->text, *parser->at++);
    else
        return false;
    return true;
}

static struct shell_word read_word(struct parser *parser, bool *quoted)
{
    struct word_builder word = {0};
    bool in_array = false; /* name=(a b c) */

    while (*parser->at) {
        char byte = *parser->at;

        if (accept(parser, "\\\n"))
            continue;
        if (read_quoted(parser, &word)) {
            word.quoted = true;
        } else if (byte == '$' || byte == '`' || at_process_substitution(parser)) {
            read_expansion(parser, &word);
        } else if (byte == '(' && word.text.length && parser->at[-1] == '=') {
            in_array = true;
            parser->at++;
        } else if (in_array && accept(parser, ")")) {
            in_array = false;
        } else if (in_array || !strchr(WORD_ENDS, byte)) {
            word.globs |= strchr("*?[", byte) != NULL;
            word.expands |= byte == '{' && parser->at[1] && !strchr(WORD_ENDS "}", parser->at[1]);
            buf_putc(&word.text, *parser->at++);
        } else {
            break;
        }
    }
    *quoted = word.quoted;
    return (struct shell_word){arena_keep(parser->arena, &word.text), word.expands, word.globs};
}

/* ---- Redirections ---- */

static void read_document(struct parser *parser, const struct document *document)
{
    const char *start = parser->at, *end = start;

    for (bool closed = false; *parser->at && !closed;) {
        const char *line = parser->at + (document->strips_tabs ? strspn(parser->at, "\t") : 0);
        size_t length = strcspn(line, "\n");

        parser->at = line + length + (line[length] != '\0');
        length -= length && line[length - 1] == '\r';
        closed = strncmp(line, document->delimiter, length) == 0 && !document->delimiter[length];
        end = closed ? end : parser->at;
    }
    document->command->input = arena_copy(parser->arena, start, (size_t)(end - start));
    if (!document->expands)
        return;
    struct word_builder expanded = {0};
    const char *after = parser->at;

    parser->at = document->command->input;
    read_expanding(parser, &expanded, '\0');
    buf_free(&expanded.text);
    parser->at = after;
}

static void read_documents(struct parser *parser)
{
    struct document *documents = parser->documents;
    size_t count = parser->document_count;

    parser->documents = NULL;
    parser->document_count = 0;
    for (size_t i = 0; i < count; i++)
        read_document(parser, &documents[i]);
}

static bool at_redirection(const struct parser *parser)
{
    const char *sign = parser->at + (*parser->at == '&' ? 1 : strspn(parser->at, "0123456789"));

    return (*sign == '>' || (*sign == '<' && *parser->at != '&')) && sign[1] != '(';
}

static void read_redirection(struct parser *parser, struct list *list)
{
    parser->at += strspn(parser->at, "0123456789");
    bool string = accept(parser, "<<<"), strips_tabs = accept(parser, "<<-"), quoted;
    bool document = strips_tabs || accept(parser, "<<");

    while (*parser->at && strchr("<>&|", *parser->at) && !at_process_substitution(parser))
        parser->at++;
    parser->at += strspn(parser->at, " \t");
    struct shell_word target = read_word(parser, &quoted);

    if (string)
        list->command->input = target.text;
    if (document && !list->arithmetic)
        *ARENA_PUSH(parser->arena, parser->documents, parser->document_count) =
            (struct document){list->command, target.text, strips_tabs, !quoted};
}

/* ---- Commands ---- */

static void start_command(struct parser *parser, struct list *list, bool piped)
{
    struct shell_command *ended = list->command;

    if (ended && !ended->count && !ended->input && !parser->document_count)
        return;
    if (ended && ended->count) {
        *parser->tail = ended;
        parser->tail = &ended->next;
    }
    list->command = arena_alloc(parser->arena, sizeof *list->command);
    list->command->piped = piped ? ended : NULL;
}

static void forget_words(struct list *list)
{
    list->command->words = NULL;
    list->command->count = 0;
}

/* Returns whether the word is syntax, and so no part of a command. */
static bool take_reserved_word(struct list *list, const char *word)
{
    static const char *const passed_over[] = {"if", "then",  "else",  "elif", "fi", "do",    "done",
                                              "!",  "while", "until", "{",    "}",  "coproc"};
    const struct shell_command *command = list->command;

    list->in_test = command->count ? list->in_test && strcmp(word, "]]") != 0 : !strcmp(word, "[[");
    if (command->count == 2 && !strcmp(command->words[0].text, "case") && !strcmp(word, "in")) {
        forget_words(list);
        list->cases++;
        list->in_patterns = true;
    }
    if (command->count)
        return false;
    if (list->cases && strcmp(word, "esac") == 0) {
        list->cases--;
        list->in_patterns = false;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(passed_over); i++)
        if (strcmp(word, passed_over[i]) == 0)
            return true;
    list->skips_word = strcmp(word, "function") == 0;
    return list->skips_word;
}

static void add_word(struct parser *parser, struct list *list)
{
    bool quoted;
    struct shell_word word = read_word(parser, &quoted);

    if (list->skips_word)
        list->skips_word = false;
    else if ((quoted || !take_reserved_word(list, word.text)) && !list->in_patterns)
        *ARENA_PUSH(parser->arena, list->command->words, list->command->count) = word;
}

/* After an opening parenthesis. */
static void read_parentheses(struct parser *parser, struct list *list)
{
    parser->at += strspn(parser->at, " \t");
    if (accept(parser, ")")) {
        forget_words(list); /* they name a function */
    } else if (descend(parser)) {
        start_command(parser, list, false);
        parser->in_arithmetic = list->arithmetic;
        parse_list(parser, true);
        parser->depth--;
    }
}

static void read_separator(struct parser *parser, struct list *list)
{
    char byte = *parser->at++;
    bool pipes = byte == '|' && !accept(parser, "|");

    if (byte == ';' && list->cases && (accept(parser, ";") || accept(parser, "&")))
        list->in_patterns = true;
    if (byte == ')')
        list->in_patterns = false;
    list->in_test = false;
    start_command(parser, list, pipes);
    if (byte == '\n')
        read_documents(parser);
}

/* With `nested`, it starts after an opening parenthesis and ends after the closing one. */
static void parse_list(struct parser *parser, bool nested)
{
    struct list list = {.arithmetic = parser->in_arithmetic || (nested && *parser->at == '(')};

    parser->in_arithmetic = false;
    start_command(parser, &list, false);
    while (*(parser->at += strspn(parser->at, " \t\r"))) {
        char byte = *parser->at;

        if (accept(parser, "\\\n"))
            continue;
        if (byte == ')' && nested && !list.in_patterns && !list.in_test) {
            parser->at++;
            break;
        }
        if (byte == '#')
            parser->at += strcspn(parser->at, "\n");
        else if ((list.in_test && strchr("&|()<>", byte) && !at_process_substitution(parser)) ||
                 (list.in_patterns && byte == '('))
            parser->at++;
        else if (at_redirection(parser))
            read_redirection(parser, &list);
        else if (accept(parser, "("))
            read_parentheses(parser, &list);
        else if (strchr("\n;&|)", byte))
            read_separator(parser, &list);
        else
            add_word(parser, &list);
    }
    start_command(parser, &list, false);
}

bool shell_parse(const char *script, struct arena *arena, const struct shell_command **first)
{
    struct shell_command *commands = NULL;
    struct parser parser = {.at = script, .arena = arena, .tail = &commands};

    parse_list(&parser, false);
    *first = commands;
    return !parser.too_deep;
}
