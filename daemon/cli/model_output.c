#include "daemon/cli/model_output.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/error.h"

/* Goes by how the file begins, so that a cut, damaged or newer model can be replaced too. */
static gboolean holds_model(int file)
{
    static const char opening[] = "{\"__metadata__\":";
    char header[256] = {0};
    return pread(file, header, sizeof header - 1, sizeof(guint64)) > 0 &&
           g_str_has_prefix(header, opening) && strstr(header, "\"ruld\":");
}

static gboolean check_replaceable(const char *path, GError **error)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return TRUE;
    if (!S_ISREG(status.st_mode))
        return fail(error, RULD_ERROR_INVALID, "--out must name a file, and %s is none", path);
    const int file = open(path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        return fail(error, RULD_ERROR_INVALID, "cannot write %s: %s", path, g_strerror(errno));
    const gboolean replaceable = status.st_size == 0 || holds_model(file);
    close(file);
    return replaceable ||
           fail(error, RULD_ERROR_CONFLICT,
                "--out would overwrite %s, which is no model file; give the model another name",
                path);
}

gboolean model_output_check(const char *path, GError **error)
{
    if (!path || !*path)
        return fail(error, RULD_ERROR_INVALID, "say where the model goes, with --out MODEL");
    if (!check_replaceable(path, error))
        return FALSE;
    /* The same kind of name as the atomic write will begin with. */
    g_autofree char *trial = g_strconcat(path, ".XXXXXX", NULL);
    const int file = g_mkstemp(trial);
    if (file < 0)
        return fail(error, RULD_ERROR_INVALID, "cannot write %s: %s", path, g_strerror(errno));
    close(file);
    unlink(trial);
    return TRUE;
}

gboolean model_output_write(const char *path, GBytes *model, GError **error)
{
    return check_replaceable(path, error) &&
           g_file_set_contents_full(
               path, g_bytes_get_data(model, NULL), (gssize)g_bytes_get_size(model),
               G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0666, error);
}
