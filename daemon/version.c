#include "daemon/version.h"

#include <cblas.h>
#include <curl/curl.h>
#include <glib.h>
#include <jansson.h>
#include <mosquitto.h>
#include <stdio.h>
#include <uv.h>
#include <zlib.h>

#include "daemon/http/http.h"
#include "daemon/store/store.h"

void version_print(void)
{
    int mosquitto[3];
    mosquitto_lib_version(&mosquitto[0], &mosquitto[1], &mosquitto[2]);
    printf("ruld " RULD_VERSION "\n");
    printf("%s\nBLAS kernel %s\n", openblas_get_config(), openblas_get_corename());
    printf("SQLite %s\nlibmicrohttpd %s\n", store_library_version(), http_library_version());
    printf("libuv %s\njansson %s\n", uv_version_string(), jansson_version_str());
    printf("GLib %u.%u.%u\n", glib_major_version, glib_minor_version, glib_micro_version);
    printf("libcurl %s\nzlib %s\n", curl_version_info(CURLVERSION_NOW)->version, zlibVersion());
    printf("libmosquitto %d.%d.%d\n", mosquitto[0], mosquitto[1], mosquitto[2]);
}
