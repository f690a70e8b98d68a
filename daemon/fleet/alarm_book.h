/* The active alarms. Each change to one is stored, queued for the receivers in the same commit, and
 * announced. All on the loop. */
#pragma once

#include "daemon/fleet/alarm.h"
#include "daemon/fleet/site.h"

struct alarm_book {
    struct site *site;
    GHashTable *active; /* struct alarm, by id */
    int64_t last_id;
    char **targets; /* the receivers' keys in the outbox; NULL for none */
    GQueue failed;  /* changes that the store could not take */
    size_t unsaved;
    callback *queued; /* told when the outbox has grown; may be NULL */
    void *queued_data;
};

struct alarm_book *alarm_book_new(struct site *site);

/* After the fleets and assets. */
void alarm_book_load(struct alarm_book *book, struct store_reader *reader);

void alarm_book_free(struct alarm_book *book);

/* Where an alarm of that kind is kept: in the asset or, if that is NULL, in the fleet. */
struct alarm **alarm_slot(struct fleet *fleet, struct asset *asset, enum alarm_kind kind);

/* Raises the alarm, or changes its level. Takes `facts`. */
struct alarm *alarm_book_raise(struct alarm_book *book, struct fleet *fleet, struct asset *asset,
                               enum alarm_kind kind, enum alarm_level level, json_t *facts);

/* Does nothing for NULL. */
void alarm_book_clear(struct alarm_book *book, struct alarm *alarm, const char *reason);

/* Records a change that the caller has made, such as "acknowledged". `done` may be NULL. */
void alarm_book_record(struct alarm_book *book, const struct alarm *alarm, const char *event,
                       completion *done, void *data);

/* Ends shelvings that are over, and tries failed changes again. */
void alarm_book_tick(struct alarm_book *book, int64_t now_us);
