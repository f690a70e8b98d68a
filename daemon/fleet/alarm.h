/* One alarm, from its raising to its clearing. */
#pragma once

#include "daemon/fleet/watch.h"

enum alarm_kind {
    ALARM_RUL,
    ALARM_SENSOR,
    ALARM_STALE,
    ALARM_FEED, /* of a fleet: many of its assets have gone quiet together */
    ALARM_KINDS,
};

extern const char *const alarm_kind_names[ALARM_KINDS];

struct alarm {
    int64_t id;
    uint32_t fleet, asset;
    enum alarm_kind kind;
    enum alarm_level level;
    struct position at; /* the asset's step when it was raised */
    uint32_t life;
    gboolean acknowledged;
    int64_t shelved_until_us; /* 0 unless it is shelved */
    char *text;               /* its document; as a tree it would take eight times the memory */
};

/* What a list of assets shows of an alarm. `id` is 0 for none. */
struct alarm_summary {
    int64_t id;
    uint8_t kind, level;
    bool acknowledged, shelved;
};

/* `asset` is NULL for a whole fleet. */
struct alarm *alarm_new(int64_t id, enum alarm_kind kind, const char *fleet, const char *asset,
                        int64_t now_us);

/* The caller fills in the fleet, the asset and `at`. */
struct alarm *alarm_from_document(const json_t *document);

/* As the API gives it, and as it is stored. The caller owns it. */
json_t *alarm_document(const struct alarm *alarm);

void alarm_free(struct alarm *alarm);

/* A higher level wants acknowledging again. `facts`, which it takes, are added to the document. */
void alarm_set_level(struct alarm *alarm, enum alarm_level level, json_t *facts);

void alarm_acknowledge(struct alarm *alarm, const char *by, const char *comment, int64_t now_us);

/* Until 0 takes it off the shelf. */
void alarm_shelve(struct alarm *alarm, int64_t until_us, const char *by, const char *comment);

void alarm_clear(struct alarm *alarm, const char *reason, int64_t now_us);

struct alarm_summary alarm_summarise(const struct alarm *alarm);
json_t *alarm_summary_to_json(struct alarm_summary summary);
