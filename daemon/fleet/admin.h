/* Changes to a fleet as a whole: its settings, its models, its existence. They take turns, so each
 * is checked against what the one before has left. All on the loop. */
#pragma once

#include "daemon/fleet/site.h"

/* Any combination. The call takes references of its own. */
struct fleet_change {
    const char *fleet;
    uint32_t id;       /* unless 0, the change is only for the fleet that has it */
    json_t *settings;  /* replaces them, and creates the fleet if need be */
    gboolean merge;    /* `settings` changes only the keys that it has; null removes one */
    GBytes *model;     /* a file to add as the next version; creates the fleet if need be */
    gboolean activate; /* that file, or else `version` */
    uint32_t version;
    gboolean roll_back;      /* activates the version that the active one took over from */
    const char *by, *reason; /* of an activation, for the record; may be NULL */
    gboolean remove;         /* the fleet, with everything in it */
};

struct fleet_changed {
    struct fleet *fleet; /* NULL if it is gone, or on failure */
    gboolean created;
    uint32_t version;          /* of the model added or activated */
    const struct model *model; /* likewise; NULL if none was */
};

/* Both arguments are only lent. */
typedef void admin_done(void *data, const struct fleet_changed *changed, const GError *error);

/* `done` comes when the change is on disk and, unless that takes long, in every asset's state. */
void admin_submit(struct site *site, const struct fleet_change *change, admin_done *done,
                  void *data);

/* The record of what was decided about a model, as a new object. `previous` is 0 for none. */
json_t *admin_decision(const char *action, uint32_t version, uint32_t previous, const char *by,
                       const char *reason);
