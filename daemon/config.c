/* GKeyFile is not used because it cannot say on which line a key stood. */
#include "daemon/config.h"

#include <string.h>

#include "daemon/error.h"

enum setting_type {
    SETTING_TEXT,
    SETTING_NUMBER,
    SETTING_SWITCH,
    SETTING_LIST, /* each line adds one */
};

#define FIELD(member) offsetof(struct config, member)

/* A key in a section is spelled section.key. */
static const struct setting {
    const char *key;
    enum setting_type type;
    size_t offset;
    const char *preset;
    int least, most;
} settings[] = {
    {"data", SETTING_TEXT, FIELD(data), NULL, 0, 0},
    {"listen", SETTING_TEXT, FIELD(listen), "127.0.0.1:8470", 0, 0},
    {"min_free_megabytes", SETTING_NUMBER, FIELD(min_free_megabytes), "200", 0, G_MAXINT},
    {"max_connections", SETTING_NUMBER, FIELD(max_connections), "512", 4, 100000},
    {"request_timeout_seconds", SETTING_NUMBER, FIELD(request_timeout_seconds), "120", 1, 86400},
    {"tokens_file", SETTING_TEXT, FIELD(tokens_file), NULL, 0, 0},
    {"tls.cert_file", SETTING_TEXT, FIELD(tls_cert_file), NULL, 0, 0},
    {"tls.key_file", SETTING_TEXT, FIELD(tls_key_file), NULL, 0, 0},
    {"webhook.url", SETTING_LIST, FIELD(webhook_urls), NULL, 0, 0},
    {"webhook.secret_file", SETTING_TEXT, FIELD(webhook_secret_file), NULL, 0, 0},
    {"alertmanager.url", SETTING_LIST, FIELD(alertmanager_urls), NULL, 0, 0},
    {"mqtt.host", SETTING_TEXT, FIELD(mqtt.host), NULL, 0, 0},
    {"mqtt.port", SETTING_NUMBER, FIELD(mqtt.port), NULL, 0, 65535},
    {"mqtt.client_id", SETTING_TEXT, FIELD(mqtt.client_id), "ruld", 0, 0},
    {"mqtt.username", SETTING_TEXT, FIELD(mqtt.username), NULL, 0, 0},
    {"mqtt.password_file", SETTING_TEXT, FIELD(mqtt.password_file), NULL, 0, 0},
    {"mqtt.tls", SETTING_SWITCH, FIELD(mqtt.tls), NULL, 0, 0},
    {"mqtt.ca_file", SETTING_TEXT, FIELD(mqtt.ca_file), NULL, 0, 0},
    {"mqtt.cert_file", SETTING_TEXT, FIELD(mqtt.cert_file), NULL, 0, 0},
    {"mqtt.key_file", SETTING_TEXT, FIELD(mqtt.key_file), NULL, 0, 0},
    {"mqtt.topic", SETTING_LIST, FIELD(mqtt.topics), NULL, 0, 0},
};

static gboolean assign(struct config *config, const struct setting *setting, const char *value,
                       GError **error)
{
    void *field = (char *)config + setting->offset;
    gint64 number;
    switch (setting->type) {
    case SETTING_TEXT:
        g_free(*(char **)field);
        *(char **)field = g_strdup(value);
        break;
    case SETTING_NUMBER:
        if (!g_ascii_string_to_signed(value, 10, setting->least, setting->most, &number, NULL))
            return fail(error, RULD_ERROR_INVALID, "%s must be a whole number from %d to %d",
                        setting->key, setting->least, setting->most);
        *(int *)field = (int)number;
        break;
    case SETTING_SWITCH:
        if (!g_str_equal(value, "true") && !g_str_equal(value, "false"))
            return fail(error, RULD_ERROR_INVALID, "%s must be true or false", setting->key);
        *(gboolean *)field = g_str_equal(value, "true");
        break;
    case SETTING_LIST: {
        char ***list = field;
        const guint length = *list ? g_strv_length(*list) : 0;
        *list = g_renew(char *, *list, length + 2);
        (*list)[length] = g_strdup(value);
        (*list)[length + 1] = NULL;
        break;
    }
    }
    return TRUE;
}

gboolean config_set(struct config *config, const char *key, const char *value, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        if (g_ascii_strcasecmp(settings[i].key, key) != 0)
            continue;
        if (!*value)
            return fail(error, RULD_ERROR_INVALID, "%s has no value", key);
        return assign(config, &settings[i], value, error);
    }
    return fail(error, RULD_ERROR_INVALID,
                "unknown key \"%s\"; the sample ruld.conf lists them all", key);
}

static gboolean read_line(struct config *config, char *line, GString *section, GError **error)
{
    if (!*line || *line == '#' || *line == ';')
        return TRUE;
    if (*line == '[' && g_str_has_suffix(line, "]")) {
        g_string_printf(section, "%.*s.", (int)strlen(line) - 2, line + 1);
        return TRUE;
    }
    char *equals = strchr(line, '=');
    if (!equals)
        return fail(error, RULD_ERROR_INVALID, "expected key = value, [section] or a # comment");
    *equals = '\0';
    g_autofree char *key = g_strconcat(section->str, g_strchomp(line), NULL);
    return config_set(config, key, g_strchug(equals + 1), error);
}

static gboolean read_file(struct config *config, const char *path, GError **error)
{
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, error))
        return FALSE;
    g_auto(GStrv) lines =
        g_strsplit(text + (g_str_has_prefix(text, "\xef\xbb\xbf") ? 3 : 0), "\n", -1);
    g_autoptr(GString) section = g_string_new(NULL);
    for (size_t i = 0; lines[i]; i++) {
        if (!read_line(config, g_strstrip(lines[i]), section, error)) {
            g_prefix_error(error, "%s, line %zu: ", path, i + 1);
            return FALSE;
        }
    }
    return TRUE;
}

struct config *config_load(const char *path, GError **error)
{
    g_autoptr(config_auto) config = g_new0(struct config, 1);
    config->data = g_build_filename(g_get_user_data_dir(), "ruld", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        if (settings[i].preset)
            assign(config, &settings[i], settings[i].preset, NULL);
    return !path || read_file(config, path, error) ? g_steal_pointer(&config) : NULL;
}

struct config *config_from(const struct config_source *source, GError **error)
{
    g_autoptr(config_auto) config = config_load(source->path, error);
    if (!config || (source->data && !config_set(config, "data", source->data, error)) ||
        (source->listen && !config_set(config, "listen", source->listen, error)))
        return NULL;
    config->reloadable = TRUE;
    config->source = (struct config_source){g_strdup(source->path), g_strdup(source->data),
                                            g_strdup(source->listen)};
    return g_steal_pointer(&config);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++) {
        void *field = (char *)config + settings[i].offset;
        if (settings[i].type == SETTING_TEXT)
            g_free(*(char **)field);
        else if (settings[i].type == SETTING_LIST)
            g_strfreev(*(char ***)field);
    }
    g_free(config->source.path);
    g_free(config->source.data);
    g_free(config->source.listen);
    g_free(config);
}
