/* What each kind of receiver is sent. */
#pragma once

#include <curl/curl.h>

#include "daemon/formats/json.h"

struct delivery {
    GString *body;
    struct curl_slist *headers;
};

/* One notification, signed with the secret. */
struct delivery webhook_delivery(const json_t *notification, const char *secret, int64_t now_us);

/* An array of notifications, as alerts for Alertmanager's /api/v2/alerts. */
struct delivery alertmanager_delivery(const json_t *notifications, int64_t now_us);

/* Alertmanager forgets an alert that is not sent again, so active alarms are, this often. */
#define ALERTMANAGER_REPEAT_SECONDS 60

void delivery_clear(struct delivery *delivery);
