/* InfluxDB's line protocol:
 *
 *   measurement,tag=text,... field=1.5,field=7i,field=true,field="text" timestamp
 *
 * A feed sends the same fields in the same order line after line, so each field's key is first
 * compared with the one that stood there before, and only looked up if it differs. */
#include "daemon/error.h"
#include "daemon/formats/clock.h"
#include "daemon/formats/collector.h"
#include "daemon/formats/number.h"
#include "daemon/formats/quality.h"
#include "daemon/limits.h"

#define REMEMBERED_KEYS (LIMIT_SENSORS + 24)
#define YEAR_US (INT64_C(365) * 86400 * MICROSECONDS_PER_SECOND)

enum meaning {
    MEANS_NOTHING,
    MEANS_VALUE,
    MEANS_CYCLE,
    MEANS_RUN,
    MEANS_QUALITY,
    MEANS_ASSET,
};

struct key {
    const char *text; /* in the payload, with its equals sign */
    size_t length;
    const struct batch *batch; /* in which it has that meaning */
    enum meaning meaning;
    struct point_value target;
};

struct parser {
    struct collector *collector;
    struct point *point;
    const char *at, *end;
    int64_t unit_ns; /* 0 to tell by the size */
    GString *name, *text, *asset;
    GArray *keys; /* struct key, by place in the line */

    gboolean has_cycle;
    gboolean tagged; /* a tag's text names a sensor or one of the fleet's tags: */
    struct point_value tag_target;
};

static inline gboolean ends_line(char character)
{
    return character == '\n' || character == '\r' || character == '\0';
}

/* Reads up to an unescaped comma or space, or if `key` an equals sign. */
static const char *read_name(struct parser *parser, GString *into, gboolean key)
{
    g_string_truncate(into, 0);
    for (const char *start = parser->at, *at = start;; at++) {
        if (*at == '\\' && at[1] && strchr(", =\\", at[1])) {
            g_string_append_len(into, start, at - start);
            start = ++at;
        } else if (*at == ',' || *at == ' ' || (key && *at == '=') || ends_line(*at)) {
            parser->at = at;
            return g_string_append_len(into, start, at - start)->str;
        }
    }
}

static gboolean take(struct parser *parser, char expected)
{
    const gboolean found = *parser->at == expected;
    parser->at += found;
    return found;
}

static void skip_spaces(struct parser *parser)
{
    while (*parser->at == ' ' || *parser->at == '\t')
        parser->at++;
}

static enum meaning meaning_of(const struct parser *parser, const char *name)
{
    if (g_ascii_strcasecmp(name, "asset") == 0)
        return MEANS_ASSET;
    if (g_ascii_strcasecmp(name, "quality") == 0)
        return MEANS_QUALITY;
    if (parser->point->batch->schema->rules.clock != CLOCK_CYCLE)
        return MEANS_NOTHING;
    if (g_ascii_strcasecmp(name, "cycle") == 0)
        return MEANS_CYCLE;
    return g_ascii_strcasecmp(name, "run") == 0 ? MEANS_RUN : MEANS_NOTHING;
}

/* Takes a tag or field that describes the point. `text` is NULL if it is a number. */
static gboolean describe(struct parser *parser, enum meaning meaning, const char *text,
                         double number, GError **error)
{
    struct point *point = parser->point;
    if (text && (meaning == MEANS_CYCLE || meaning == MEANS_RUN)) {
        const char *end = number_scan(text, '.', &number);
        number = end && !*end ? number : NAN;
    }
    if (meaning == MEANS_CYCLE)
        return parser->has_cycle = clock_cycle_from_number(number, &point->at.clock, error);
    if (meaning == MEANS_RUN)
        return clock_run_from_number(number, &point->at.run, error);
    if (meaning == MEANS_ASSET && text)
        point->asset = g_string_assign(parser->asset, text)->str;
    if (meaning != MEANS_QUALITY)
        return TRUE;
    point->bad = text && !quality_word_is_good(text);
    return (text && !g_ascii_isdigit(*text)) || fail(error, RULD_ERROR_INVALID, QUALITY_IS_NUMBER);
}

static gboolean read_tags(struct parser *parser, GError **error)
{
    while (take(parser, ',')) {
        const char *name = read_name(parser, parser->name, TRUE);
        if (!take(parser, '='))
            return fail(error, RULD_ERROR_INVALID, "the tag \"%.60s\" has no value", name);
        const char *text = read_name(parser, parser->text, FALSE);
        const enum meaning meaning = meaning_of(parser, name);
        if (!describe(parser, meaning, text, NAN, error))
            return FALSE;
        if (meaning == MEANS_NOTHING && !parser->tagged)
            parser->tagged =
                collector_resolve_tag(parser->collector, name, text, &parser->tag_target);
    }
    return TRUE;
}

static const struct key *read_key(struct parser *parser, size_t place, GError **error)
{
    place = MIN(place, REMEMBERED_KEYS);
    if (place == parser->keys->len)
        g_array_set_size(parser->keys, parser->keys->len + 1);
    struct key *key = &g_array_index(parser->keys, struct key, place);
    if (key->batch == parser->point->batch && key->length <= (size_t)(parser->end - parser->at) &&
        memcmp(key->text, parser->at, key->length) == 0) {
        parser->at += key->length;
        return key;
    }
    const char *start = parser->at;
    const char *name = read_name(parser, parser->name, TRUE);
    if (!*name || !take(parser, '='))
        return fail_null(error, RULD_ERROR_INVALID,
                         "it is not line protocol: a field such as vibration=2.5 should stand at "
                         "\"%.*s\"",
                         (int)MIN(parser->at - start, 60), start);
    *key = (struct key){
        .text = start, .length = (size_t)(parser->at - start), .batch = parser->point->batch};
    key->meaning = collector_resolve(parser->collector, name, &key->target)
                       ? MEANS_VALUE
                       : meaning_of(parser, name);
    return key;
}

static gboolean read_string(struct parser *parser)
{
    g_string_truncate(parser->text, 0);
    for (; *parser->at && *parser->at != '"'; parser->at++) {
        parser->at += *parser->at == '\\' && (parser->at[1] == '"' || parser->at[1] == '\\');
        g_string_append_c(parser->text, *parser->at);
    }
    return take(parser, '"');
}

/* Reads a value that is no number as text. */
static const char *read_word(struct parser *parser)
{
    static const char *const words[][2] = {
        {"t", "true"},  {"true", "true"}, {"f", "false"},  {"false", "false"},
        {"nan", "NaN"}, {"inf", "NaN"},   {"+inf", "NaN"}, {"-inf", "NaN"},
    };
    if (take(parser, '"'))
        return read_string(parser) ? parser->text->str : NULL;
    const char *word = read_name(parser, parser->text, FALSE);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (g_ascii_strcasecmp(word, words[i][0]) == 0)
            return words[i][1];
    return NULL;
}

static gboolean read_field(struct parser *parser, const struct key *key, GError **error)
{
    double number = NAN;
    const char *end = number_scan(parser->at, '.', &number), *text = NULL;
    if (end)
        parser->at = end + (*end == 'i' || *end == 'u');
    else
        text = read_word(parser);
    if ((!end && !text) || !(*parser->at == ',' || *parser->at == ' ' || ends_line(*parser->at)))
        return fail(error, RULD_ERROR_INVALID,
                    "the field \"%.*s\" is not a number, a boolean or text in quotes",
                    (int)MIN(key->length - 1, 60), key->text);
    const struct point_value *target = &key->target;
    if (key->meaning == MEANS_NOTHING && parser->tagged && key->length == 6 &&
        g_ascii_strncasecmp(key->text, "value=", 6) == 0) {
        target = &parser->tag_target;
    } else if (key->meaning != MEANS_VALUE) {
        parser->point->ignored += key->meaning == MEANS_NOTHING;
        return describe(parser, key->meaning, text, number, error);
    }
    return text ? collector_add_text(parser->collector, target, text, error)
                : collector_add_number(parser->collector, target, number, error);
}

static gboolean read_time(struct parser *parser, GError **error)
{
    struct point *point = parser->point;
    skip_spaces(parser);
    const char *text = read_name(parser, parser->text, FALSE);
    skip_spaces(parser);
    if (!ends_line(*parser->at) || (!*parser->at && parser->at < parser->end) ||
        text[strspn(text, "-0123456789")])
        return fail(
            error, RULD_ERROR_INVALID,
            "only a whole timestamp may follow the fields; write a space in a name as \"\\ \"");
    if (point->batch->schema->rules.clock == CLOCK_CYCLE)
        return parser->has_cycle ||
               fail(error, RULD_ERROR_INVALID, "the field \"cycle\" is missing");
    if (!*text)
        return collector_stamp(parser->collector, error);
    /* A present-day count of coarser units than were stated falls early in 1970. */
    if (clock_from_epoch(text, parser->unit_ns, &point->at.clock) &&
        (parser->unit_ns ? llabs(point->at.clock) > YEAR_US || parser->text->len < 10
                         : clock_is_recent(point->at.clock)))
        return TRUE;
    return fail(error, RULD_ERROR_INVALID,
                "the timestamp %.40s is no plausible time; is ?precision= the unit that it counts?",
                text);
}

static gboolean read_line(struct parser *parser, uint32_t line, GError **error)
{
    parser->has_cycle = parser->tagged = FALSE;
    if (!collector_begin(parser->collector, read_name(parser, parser->name, FALSE), error) ||
        !read_tags(parser, error))
        return FALSE;
    skip_spaces(parser);
    size_t place = 0;
    do {
        const struct key *key = read_key(parser, place++, error);
        if (!key || !read_field(parser, key, error))
            return FALSE;
    } while (take(parser, ','));
    if (!read_time(parser, error))
        return FALSE;
    if (parser->point->count == 0)
        return fail(error, RULD_ERROR_INVALID, NO_FIELD_IS_SENSOR);
    return collector_end(parser->collector, line, error);
}

static gboolean read_lines(struct parser *parser, GError **error)
{
    for (uint32_t line = 1; parser->at < parser->end; line++, parser->at++) {
        skip_spaces(parser);
        const char *start = parser->at;
        GError *cause = NULL;
        if (*start != '#' && (!ends_line(*start) || (!*start && start < parser->end)) &&
            !read_line(parser, line, &cause)) {
            if (!collector_reject(parser->collector, parser->collector->payload->lenient, line,
                                  start, cause, error))
                return FALSE;
            parser->at = start;
        }
        while (parser->at < parser->end && *parser->at != '\n' && *parser->at != '\r')
            parser->at++;
        parser->at += *parser->at == '\r' && parser->at[1] == '\n';
    }
    return TRUE;
}

gboolean line_protocol_read(struct collector *collector, GError **error)
{
    const struct payload *payload = collector->payload;
    const char *precision = collector_option(collector, "precision");
    if (precision && *precision && !clock_unit_ns(precision))
        return fail(error, RULD_ERROR_INVALID, "precision must be ns, us, ms, s, m or h");
    g_autoptr(GString) name = g_string_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(GString) asset = g_string_new(NULL);
    g_autoptr(GArray) keys = g_array_sized_new(FALSE, TRUE, sizeof(struct key), 32);
    struct parser parser = {
        .collector = collector,
        .point = &collector->point,
        .at = payload_text(payload),
        .end = payload->bytes + payload->size,
        .unit_ns = precision ? clock_unit_ns(precision) : 0,
        .name = name,
        .text = text,
        .asset = asset,
        .keys = keys,
    };
    return read_lines(&parser, error);
}
