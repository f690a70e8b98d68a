/* About the daemon itself, and the files that it carries. */
#include "daemon/embedded.h"
#include "daemon/http/handlers.h"
#include "daemon/version.h"

#define CONTENT_SECURITY_POLICY                                                                    \
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src "        \
    "'self'; "                                                                                     \
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

gboolean get_health(struct request *request, G_GNUC_UNUSED GError **error)
{
    const gboolean full = store_health(request_site(request)->store).disk_full;
    reply_json(request, 200, json_pack("{s:s}", "status", full ? "disk_full" : "ok"));
    return TRUE;
}

gboolean get_session(struct request *request, G_GNUC_UNUSED GError **error)
{
    reply_json(request, 200,
               json_pack("{s:s?, s:s, s:s}", "name", request_caller(request), "role",
                         role_name(request_role(request)), "version", RULD_VERSION));
    return TRUE;
}

static const char *media_type_of(const char *path)
{
    static const struct {
        const char *suffix, *type;
    } types[] = {
        {".html", "text/html; charset=utf-8"},
        {".css", "text/css; charset=utf-8"},
        {".js", "text/javascript; charset=utf-8"},
        {".svg", "image/svg+xml"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
        if (g_str_has_suffix(path, types[i].suffix))
            return types[i].type;
    return "application/json";
}

static gboolean send_file(struct request *request, const char *path, GError **error)
{
    const struct embedded_file *file = embedded_files;
    while (file->path && !g_str_equal(file->path, path))
        file++;
    if (!file->path)
        return fail(error, RULD_ERROR_NOT_FOUND, "there is no such file");
    reply_header(request, "Content-Security-Policy", CONTENT_SECURITY_POLICY);
    reply_header(request, "Referrer-Policy", "same-origin");
    reply_header(request, "Cache-Control", "no-cache");
    reply_bytes(request, 200, media_type_of(path), g_bytes_new_static(file->bytes, file->size));
    return TRUE;
}

gboolean get_openapi(struct request *request, GError **error)
{
    return send_file(request, "daemon/http/openapi.json", error);
}

gboolean get_page(struct request *request, GError **error)
{
    const char *name = request_parameter(request, "file");
    g_autofree char *path = g_strconcat("web/", name ? name : "index.html", NULL);
    return send_file(request, path, error);
}
