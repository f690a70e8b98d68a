#include "daemon/model/predictor_file.h"

#include <math.h>

#include "daemon/error.h"

#define WIDEST_LAYER 1024
#define LONGEST_STRIDE (1 << 23)

/* One walk over the tensors serves both directions. */
struct transfer {
    struct safetensors *to;
    const struct safetensors *from;
    GError *error;
};

static void tensor(struct transfer *transfer, const char *prefix, const char *suffix, size_t rows,
                   size_t columns, const void *values)
{
    g_autofree char *name = g_strconcat(prefix, ".", suffix, NULL);
    if (transfer->to)
        safetensors_add(transfer->to, name, rows, columns, values);
    else if (!transfer->error)
        safetensors_get(transfer->from, name, rows, columns, (float *)values, &transfer->error);
}

static void transfer_dense(struct transfer *transfer, const char *name, const struct dense *layer,
                           const float *parameters)
{
    /* The file leaves out spare rows and columns. */
    const size_t rows = layer->used_inputs, columns = layer->used_outputs;
    float *weight = (float *)parameters + layer->weight;
    g_autofree float *packed = g_new0(float, rows *columns);
    for (size_t i = 0; transfer->to && i < rows; i++)
        memcpy(packed + i * columns, weight + i * layer->outputs, columns * sizeof *packed);
    tensor(transfer, name, "weight", rows, columns, packed);
    for (size_t i = 0; transfer->from && i < rows; i++)
        memcpy(weight + i * layer->outputs, packed + i * columns, columns * sizeof *packed);
    tensor(transfer, name, "bias", 0, columns, parameters + layer->bias);
}

static void transfer_mlp(struct transfer *transfer, size_t member, const char *part,
                         const struct mlp *mlp, const float *parameters)
{
    for (size_t i = 0; i < mlp->depth; i++) {
        g_autofree char *name = g_strdup_printf("member%zu.%s.%zu", member, part, i);
        transfer_dense(transfer, name, &mlp->layers[i], parameters);
    }
}

static void transfer_member(struct transfer *transfer, const struct predictor *predictor,
                            size_t member)
{
    const struct network *network = &predictor->network;
    const float *parameters = predictor->parameters + member * network->parameter_count;
    for (size_t i = 0; i < network->front.count; i++) {
        g_autofree char *part = g_strdup_printf("expert%zu", i);
        transfer_mlp(transfer, member, part, &network->front.experts[i], parameters);
    }
    transfer_mlp(transfer, member, "gate", &network->front.gate, parameters);
    g_autofree char *lstm = g_strdup_printf("member%zu.lstm", member);
    transfer_dense(transfer, lstm, &network->lstm.input, parameters);
    tensor(transfer, lstm, "recurrent", network->lstm.hidden, 4 * network->lstm.hidden,
           parameters + network->lstm.recurrent);
    transfer_mlp(transfer, member, "head", &network->head, parameters);
}

static void transfer_all(struct transfer *transfer, const struct predictor *predictor)
{
    const struct regimes *regimes = &predictor->regimes;
    tensor(transfer, "regimes", "log_prior", 0, regimes->count, regimes->log_prior);
    tensor(transfer, "regimes", "profiles", regimes->sensors,
           sizeof(struct sensor_profile) / sizeof(float), regimes->profiles);
    tensor(transfer, "regimes", "regression", regimes->sensors, regimes->sensors,
           regimes->regression);
    tensor(transfer, "calibration", "below", 0, CALIBRATION_NODES, predictor->calibration.below);
    tensor(transfer, "calibration", "above", 0, CALIBRATION_NODES, predictor->calibration.above);
    for (size_t member = 0; member < predictor->members; member++)
        transfer_member(transfer, predictor, member);
}

void predictor_write(const struct predictor *predictor, struct safetensors *file)
{
    const struct network_shape *shape = &predictor->shape;
    const struct timescales *spans = &predictor->spans;
    json_t *network = json_pack(
        "{sb sb si si si s[iii] si si si sf sf sf sf sf sf}", "plain", predictor->plain,
        "calibrated", predictor->calibrated, "regimes", (int)predictor->regimes.count, "members",
        (int)predictor->members, "experts", (int)shape->experts, "expert_widths",
        (int)shape->expert_widths[0], (int)shape->expert_widths[1], (int)shape->expert_widths[2],
        "hidden", (int)shape->hidden, "head_width", (int)shape->head_width, "stride",
        (int)spans->stride, "scale", predictor->scale, "cap",
        isinf(predictor->cap) ? 0 : predictor->cap, "typical", spans->typical, "longest",
        spans->longest, "oldest", spans->oldest, "healthy_lower", predictor->healthy_lower);
    json_object_set_new(safetensors_document(file), "network", network);
    transfer_all(&(struct transfer){.to = file}, predictor);
}

/* These two clear `*valid` unless the value is a number in the range. */
static float read_number(const json_t *value, double least, double most, gboolean *valid)
{
    const double number = json_number_value(value);
    const gboolean fits = json_is_number(value) && number >= least && number <= most;
    *valid &= fits;
    return fits ? (float)number : 0;
}

static size_t read_size(const json_t *network, const char *key, double most, gboolean *valid)
{
    return (size_t)read_number(json_object_get(network, key), 1, most, valid);
}

static gboolean read_settings(struct predictor *predictor, const json_t *network)
{
    gboolean valid = TRUE;
    predictor->plain = json_is_true(json_object_get(network, "plain"));
    predictor->calibrated = json_is_true(json_object_get(network, "calibrated"));
    predictor->regimes.count = read_size(network, "regimes", MOST_REGIMES, &valid);
    predictor->members = read_size(network, "members", MOST_MEMBERS, &valid);
    struct network_shape *shape = &predictor->shape;
    shape->experts = read_size(network, "experts", predictor->plain ? MOST_REGIMES : 1, &valid);
    for (size_t i = 0; i < NETWORK_MOST_DEPTH; i++)
        shape->expert_widths[i] = (size_t)read_number(
            json_array_get(json_object_get(network, "expert_widths"), i), !i, WIDEST_LAYER, &valid);
    shape->hidden = read_size(network, "hidden", WIDEST_LAYER, &valid);
    shape->head_width = read_size(network, "head_width", WIDEST_LAYER, &valid);
    predictor->spans = (struct timescales){
        .stride = read_size(network, "stride", LONGEST_STRIDE, &valid),
        .typical = read_number(json_object_get(network, "typical"), 1, 1e19, &valid),
        .longest = read_number(json_object_get(network, "longest"), 1, 1e19, &valid),
        .oldest = read_number(json_object_get(network, "oldest"), 0, 1e38, &valid),
    };
    predictor->scale = read_number(json_object_get(network, "scale"), 0.5, 1e19, &valid);
    predictor->calibration.floor = distribution_floor(predictor->scale);
    predictor->healthy_lower =
        read_number(json_object_get(network, "healthy_lower"), 0, 1e38, &valid);
    const float cap = read_number(json_object_get(network, "cap"), 0, 1e19, &valid);
    predictor->cap = cap > 0 ? cap : INFINITY;
    return valid && (shape->experts == 1 || predictor->members == 1);
}

gboolean predictor_read(struct predictor *predictor, size_t sensors, const struct safetensors *file,
                        GError **error)
{
    predictor->regimes.sensors = sensors;
    const gboolean valid =
        read_settings(predictor, json_object_get(safetensors_document(file), "network"));
    if (valid)
        predictor_lay_out(predictor);
    if (!valid || predictor->members * predictor->network.used_count > safetensors_floats(file))
        return fail(error, RULD_ERROR_INVALID,
                    "the model file is damaged: \"network\" does not describe its tensors");
    if (!predictor_allocate_regimes(predictor) || !predictor_allocate_members(predictor))
        return fail(error, RULD_ERROR_FAILED, "there is not enough memory for the model");
    struct transfer transfer = {.from = file};
    transfer_all(&transfer, predictor);
    if (transfer.error)
        g_propagate_error(error, transfer.error);
    return transfer.error == NULL;
}
