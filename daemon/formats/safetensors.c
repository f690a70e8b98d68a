#include "daemon/formats/safetensors.h"

#include <math.h>
#include <string.h>

#include "daemon/error.h"

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

#define LENGTH_BYTES 8
#define DIGITS 64
#define NO_CHECKSUM "0000000000000000000000000000000000000000000000000000000000000000"
#define CHECKSUM_KEY "\"sha256\":\""

struct safetensors {
    json_t *document;
    json_t *tensors; /* the header's entries */
    GByteArray *data;
};

struct safetensors *safetensors_new(void)
{
    struct safetensors *file = g_new(struct safetensors, 1);
    *file = (struct safetensors){json_object(), json_object(), g_byte_array_new()};
    return file;
}

void safetensors_free(struct safetensors *file)
{
    if (!file)
        return;
    json_decref(file->document);
    json_decref(file->tensors);
    g_byte_array_unref(file->data);
    g_free(file);
}

json_t *safetensors_document(const struct safetensors *file)
{
    return file->document;
}

size_t safetensors_floats(const struct safetensors *file)
{
    return file->data->len / sizeof(float);
}

static size_t bytes_of(size_t rows, size_t columns)
{
    return MAX(rows, 1) * columns * sizeof(float);
}

static json_t *entry_of(size_t rows, size_t columns, size_t offset)
{
    json_t *shape = rows ? json_pack("[II]", (json_int_t)rows, (json_int_t)columns)
                         : json_pack("[I]", (json_int_t)columns);
    return json_pack("{ss so s[II]}", "dtype", "F32", "shape", shape, "data_offsets",
                     (json_int_t)offset, (json_int_t)offset + (json_int_t)bytes_of(rows, columns));
}

void safetensors_add(struct safetensors *file, const char *name, size_t rows, size_t columns,
                     const float *values)
{
    json_object_set_new(file->tensors, name, entry_of(rows, columns, file->data->len));
    g_byte_array_append(file->data, (const guint8 *)values, (guint)bytes_of(rows, columns));
}

/* The offset of the checksum's digits in the file, or 0. */
static size_t find_checksum(const char *bytes, size_t header_end)
{
    const char *key = memmem(bytes, header_end, CHECKSUM_KEY, strlen(CHECKSUM_KEY));
    const size_t at = key ? (size_t)(key - bytes) + strlen(CHECKSUM_KEY) : 0;
    return at + DIGITS <= header_end ? at : 0;
}

static char *checksum_of(const char *bytes, size_t size, size_t digits_at)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(sum, (const guchar *)bytes, (gssize)digits_at);
    g_checksum_update(sum, (const guchar *)NO_CHECKSUM, DIGITS);
    g_checksum_update(sum, (const guchar *)bytes + digits_at + DIGITS,
                      (gssize)(size - digits_at - DIGITS));
    return g_strdup(g_checksum_get_string(sum));
}

GBytes *safetensors_to_bytes(const struct safetensors *file)
{
    g_autoptr(GString) document = json_write(file->document);
    g_autoptr(json_t) header =
        json_pack("{s{ss ss ss}}", "__metadata__", "sha256", NO_CHECKSUM, "format_version",
                  G_STRINGIFY(SAFETENSORS_FORMAT_VERSION), "ruld", document->str);
    json_object_update(header, file->tensors);
    GString *bytes = json_write(header);
    while (bytes->len % LENGTH_BYTES)
        g_string_append_c(bytes, ' ');
    const guint64 length = bytes->len;
    g_string_prepend_len(bytes, (const char *)&length, LENGTH_BYTES);
    g_string_append_len(bytes, (const char *)file->data->data, file->data->len);
    const size_t digits_at = find_checksum(bytes->str, LENGTH_BYTES + length);
    g_autofree char *checksum = checksum_of(bytes->str, bytes->len, digits_at);
    g_string_overwrite_len(bytes, digits_at, checksum, DIGITS);
    return g_string_free_to_bytes(bytes);
}

static json_int_t offset_in(const json_t *entry, size_t which)
{
    return json_integer_value(json_array_get(json_object_get(entry, "data_offsets"), which));
}

static gboolean check_whole(json_t *header, const char *bytes, size_t size, size_t header_end,
                            GError **error)
{
    const json_t *metadata = json_object_get(header, "__metadata__");
    const char *version = json_string_value(json_object_get(metadata, "format_version"));
    if (!version || !json_is_string(json_object_get(metadata, "ruld")))
        return fail(error, RULD_ERROR_INVALID,
                    "this is a safetensors file, but not one of ruld's models");
    if (g_ascii_strtoull(version, NULL, 10) > SAFETENSORS_FORMAT_VERSION)
        return fail(error, RULD_ERROR_INVALID,
                    "the model file has format %.20s, newer than this ruld's %d; upgrade ruld",
                    version, SAFETENSORS_FORMAT_VERSION);
    const char *name;
    json_t *entry;
    json_object_foreach (header, name, entry)
        if (offset_in(entry, 1) > (json_int_t)(size - header_end))
            return fail(error, RULD_ERROR_INVALID,
                        "the model file is cut short, at %zu bytes; copy it again", size);
    const size_t digits_at = find_checksum(bytes, header_end);
    g_autofree char *checksum = digits_at ? checksum_of(bytes, size, digits_at) : NULL;
    if (!checksum || memcmp(checksum, bytes + digits_at, DIGITS) != 0)
        return fail(error, RULD_ERROR_INVALID,
                    "the model file is damaged: its checksum does not match; copy it again");
    return TRUE;
}

struct safetensors *safetensors_from_bytes(GBytes *bytes, GError **error)
{
    size_t size;
    const char *start = g_bytes_get_data(bytes, &size);
    guint64 length = G_MAXUINT64;
    if (size > LENGTH_BYTES && start[LENGTH_BYTES] == '{')
        memcpy(&length, start, LENGTH_BYTES);
    if (length > G_MAXINT32 || size > G_MAXINT32)
        return fail_null(error, RULD_ERROR_INVALID,
                         "this is not a model file; `ruld train` makes one");
    const size_t header_end = LENGTH_BYTES + length;
    if (header_end > size)
        return fail_null(error, RULD_ERROR_INVALID,
                         "the model file is cut short, at %zu bytes; copy it again", size);
    g_autoptr(json_t) header = json_read(start + LENGTH_BYTES, length, NULL);
    if (!header)
        return fail_null(error, RULD_ERROR_INVALID,
                         "the model file is damaged: its header is not JSON; copy it again");
    if (!check_whole(header, start, size, header_end, error))
        return NULL;

    const json_t *text = json_object_get(json_object_get(header, "__metadata__"), "ruld");
    g_autoptr(json_t) document = json_read(json_string_value(text), json_string_length(text), NULL);
    if (!json_is_object(document))
        return fail_null(error, RULD_ERROR_INVALID,
                         "the model file is damaged: its description is not a JSON object");
    struct safetensors *file = safetensors_new();
    json_object_update(file->document, document);
    json_object_update(file->tensors, header);
    json_object_del(file->tensors, "__metadata__");
    g_byte_array_append(file->data, (const guint8 *)start + header_end, (guint)(size - header_end));
    return file;
}

gboolean safetensors_get(const struct safetensors *file, const char *name, size_t rows,
                         size_t columns, float *values, GError **error)
{
    const json_t *entry = json_object_get(file->tensors, name);
    const size_t offset = (size_t)offset_in(entry, 0), size = bytes_of(rows, columns);
    const gboolean inside = offset <= file->data->len && size <= file->data->len - offset;
    g_autoptr(json_t) expected = inside ? entry_of(rows, columns, offset) : NULL;
    if (!json_equal(entry, expected))
        return fail(error, RULD_ERROR_INVALID,
                    "the model file is damaged: the tensor \"%s\" is absent or of the wrong shape",
                    name);
    if (size)
        memcpy(values, file->data->data + offset, size);
    for (size_t i = 0; i < size / sizeof *values; i++)
        if (!isfinite(values[i]))
            return fail(error, RULD_ERROR_INVALID,
                        "the model file is damaged: the tensor \"%s\" is not finite", name);
    return TRUE;
}
