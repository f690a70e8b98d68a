#include "daemon/fleet/alarm.h"

#include "daemon/formats/clock.h"

const char *const alarm_kind_names[ALARM_KINDS] = {"rul", "sensor", "stale", "feed"};

static void keep(struct alarm *alarm, const json_t *document)
{
    g_autoptr(GString) text = json_write(document);
    g_free(alarm->text);
    alarm->text = g_strdup(text->str);
}

json_t *alarm_document(const struct alarm *alarm)
{
    return json_loads(alarm->text, JSON_ALLOW_NUL, NULL);
}

/* Takes `changes`. */
static void amend(struct alarm *alarm, json_t *changes)
{
    g_autoptr(json_t) document = alarm_document(alarm);
    json_object_update_new(document, changes);
    keep(alarm, document);
}

struct alarm *alarm_new(int64_t id, enum alarm_kind kind, const char *fleet, const char *asset,
                        int64_t now_us)
{
    struct alarm *alarm = g_new(struct alarm, 1);
    *alarm = (struct alarm){.id = id, .kind = kind};
    g_autoptr(json_t) document = json_pack(
        "{s:I, s:s, s:s?, s:s, s:n, s:s, s:o, s:n, s:n, s:n}", "id", (json_int_t)id, "fleet", fleet,
        "asset", asset, "kind", alarm_kind_names[kind], "level", "state", "active", "raised",
        clock_to_json(CLOCK_TIME, now_us), "acknowledged", "shelved", "cleared");
    keep(alarm, document);
    return alarm;
}

static int index_of(const json_t *name, const char *const names[], int count)
{
    while (count > 1 && g_strcmp0(json_string_value(name), names[count - 1]) != 0)
        count--;
    return count - 1;
}

struct alarm *alarm_from_document(const json_t *document)
{
    struct alarm *alarm = g_new(struct alarm, 1);
    *alarm = (struct alarm){
        .id = json_integer_value(json_object_get(document, "id")),
        .kind = index_of(json_object_get(document, "kind"), alarm_kind_names, ALARM_KINDS),
        .level = index_of(json_object_get(document, "level"), alarm_level_names, LEVEL_COUNT),
        .life = (uint32_t)json_integer_value(json_object_get(document, "life")),
        .acknowledged = json_stated(document, "acknowledged") != NULL,
    };
    keep(alarm, document);
    const json_t *until = json_stated(json_object_get(document, "shelved"), "until");
    if (until)
        clock_from_json(CLOCK_TIME, until, &alarm->shelved_until_us, NULL);
    return alarm;
}

void alarm_free(struct alarm *alarm)
{
    g_free(alarm->text);
    g_free(alarm);
}

void alarm_set_level(struct alarm *alarm, enum alarm_level level, json_t *facts)
{
    if (level > alarm->level) {
        alarm->acknowledged = FALSE;
        json_object_set_new(facts, "acknowledged", json_null());
    }
    if (alarm->level != LEVEL_NONE) { /* these go on telling where it was raised */
        json_object_del(facts, "cycle");
        json_object_del(facts, "time");
    }
    alarm->level = level;
    json_object_set_new(facts, "level", json_string(alarm_level_names[level]));
    amend(alarm, facts);
}

void alarm_acknowledge(struct alarm *alarm, const char *by, const char *comment, int64_t now_us)
{
    alarm->acknowledged = TRUE;
    amend(alarm, json_pack("{s:{s:o, s:s?, s:s?}}", "acknowledged", "time",
                           clock_to_json(CLOCK_TIME, now_us), "by", by, "comment", comment));
}

void alarm_shelve(struct alarm *alarm, int64_t until_us, const char *by, const char *comment)
{
    alarm->shelved_until_us = until_us;
    amend(alarm, until_us
                     ? json_pack("{s:{s:o, s:s?, s:s?}}", "shelved", "until",
                                 clock_to_json(CLOCK_TIME, until_us), "by", by, "comment", comment)
                     : json_pack("{s:n}", "shelved"));
}

void alarm_clear(struct alarm *alarm, const char *reason, int64_t now_us)
{
    amend(alarm, json_pack("{s:s, s:{s:o, s:s}}", "state", "cleared", "cleared", "time",
                           clock_to_json(CLOCK_TIME, now_us), "reason", reason));
}

struct alarm_summary alarm_summarise(const struct alarm *alarm)
{
    return (struct alarm_summary){.id = alarm->id,
                                  .kind = alarm->kind,
                                  .level = alarm->level,
                                  .acknowledged = alarm->acknowledged,
                                  .shelved = alarm->shelved_until_us != 0};
}

json_t *alarm_summary_to_json(struct alarm_summary summary)
{
    if (!summary.id)
        return json_null();
    return json_pack("{s:I, s:s, s:s, s:b, s:b}", "id", (json_int_t)summary.id, "kind",
                     alarm_kind_names[summary.kind], "level", alarm_level_names[summary.level],
                     "acknowledged", summary.acknowledged, "shelved", summary.shelved);
}
