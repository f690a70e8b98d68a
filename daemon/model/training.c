#include "daemon/model/training.h"

#include "daemon/error.h"
#include "daemon/jobs/channel.h"
#include "daemon/model/parts.h"
#include "daemon/model/predictor_file.h"
#include "daemon/model/survey.h"

#define NO_MEMORY "there is not enough memory to train; use longer steps or fewer lives"

typedef struct course course_auto;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(course_auto, course_clear)

static gboolean check_options(const struct training_options *options, GError **error)
{
    if (!(options->cap == 0 || options->cap >= 1))
        return fail(error, RULD_ERROR_INVALID, "the cap must be at least one step");
    if (options->epochs > TRAINING_MOST_EPOCHS || options->members > MOST_MEMBERS ||
        options->regimes > MOST_REGIMES)
        return fail(error, RULD_ERROR_INVALID, "the most is %d epochs, %d members and %d regimes",
                    TRAINING_MOST_EPOCHS, MOST_MEMBERS, MOST_REGIMES);
    if (options->paper && options->members > 1)
        return fail(error, RULD_ERROR_INVALID, "the paper preset is one network, not an ensemble");
    if (options->paper && isinf(options->cap))
        return fail(error, RULD_ERROR_INVALID, "the paper preset needs a cap");
    return TRUE;
}

static struct course_plan plan_of(const struct training_options *options)
{
    struct course_plan plan = {.recipe = options->paper ? recipe_paper : recipe_default,
                               .cap = (float)options->cap,
                               .seed = options->seed};
    struct recipe *recipe = &plan.recipe;
    if (options->epochs)
        recipe->epochs = options->epochs;
    if (options->members)
        recipe->members = options->members;
    if (!options->paper) {
        plan.regimes = options->regimes;
        plan.prior = options->prior;
        return plan;
    }
    if (options->regimes)
        recipe->shape.experts = options->regimes;
    for (size_t i = 0; i < recipe->shape.experts; i++)
        recipe->constraint.prior[i] =
            options->prior ? options->prior[i] : 1 / (float)recipe->shape.experts;
    if (options->simple_loss || options->constraint_weight > 0)
        recipe->constraint.weight = options->simple_loss ? 0 : (float)options->constraint_weight;
    recipe->stop_on_constraint = options->stop_on_constraint;
    return plan;
}

/* Members go round between two queues: a worker runs one epoch of one, and hands it back. */
struct lesson {
    struct learner *learner;
    size_t epoch;
    struct losses losses;
    gboolean sound;
};

struct workers {
    struct channel waiting, done;
};

static void work(void *context)
{
    struct workers *workers = context;
    for (struct lesson *lesson; (lesson = channel_pop(&workers->waiting));) {
        lesson->sound = learner_epoch(lesson->learner, &lesson->losses);
        channel_push(&workers->done, lesson);
    }
}

static gboolean supervise(const struct course *course, struct workers *workers,
                          const struct training_options *options, GError **error)
{
    const size_t members = course->predictor.members, epochs = course->plan.recipe.epochs;
    const gint64 start = g_get_monotonic_time();
    g_autofree struct losses *sums = g_new0(struct losses, epochs);
    g_autofree size_t *finished = g_new0(size_t, epochs);
    for (size_t done = 1; done <= members * epochs; done++) {
        struct lesson *lesson = channel_pop(&workers->done);
        const size_t epoch = lesson->epoch++;
        if (!lesson->sound)
            return fail(error, RULD_ERROR_FAILED,
                        "training diverged in epoch %zu: its loss is no longer a number; try "
                        "another seed, or a smaller constraint weight if one was given",
                        epoch + 1);
        sums[epoch].training += lesson->losses.training / (double)members;
        sums[epoch].validation += lesson->losses.validation / (double)members;
        if (lesson->epoch < epochs)
            channel_push(&workers->waiting, lesson);
        if (++finished[epoch] < members || !options->progress)
            continue;
        const double seconds = (double)(g_get_monotonic_time() - start) / G_USEC_PER_SEC;
        const struct training_progress progress = {
            epoch + 1, epochs, sums[epoch].training, sums[epoch].validation,
            seconds * (double)(members * epochs - done) / (double)done};
        if (!options->progress(&progress, options->context))
            return fail(error, RULD_ERROR_CONFLICT, "training was cancelled");
    }
    return TRUE;
}

static gboolean run_epochs(const struct course *course, const struct training_options *options,
                           GError **error)
{
    const size_t members = course->predictor.members, count = CLAMP(options->threads, 1, members);
    struct workers workers;
    channel_init(&workers.waiting);
    channel_init(&workers.done);
    struct lesson lessons[MOST_MEMBERS];
    for (size_t i = 0; i < members; i++) {
        lessons[i] = (struct lesson){.learner = course->learners[i]};
        channel_push(&workers.waiting, &lessons[i]);
    }
    uv_thread_t threads[MOST_MEMBERS];
    size_t started = 0;
    while (started < count && uv_thread_create(&threads[started], work, &workers) == 0)
        started++;
    const gboolean trained =
        started ? supervise(course, &workers, options, error)
                : fail(error, RULD_ERROR_FAILED, "cannot start a thread to train on");
    channel_close(&workers.waiting);
    for (size_t i = 0; i < started; i++)
        uv_thread_join(&threads[i]);
    channel_clear(&workers.waiting);
    channel_clear(&workers.done);
    return trained;
}

static json_t *network_provenance(const struct course *course)
{
    return json_pack("{si si si sb}", "members", (int)course->predictor.members, "epochs",
                     (int)course->plan.recipe.epochs, "kept_epoch",
                     (int)learner_kept_epoch(course->learners[0]), "cap_chosen",
                     course->plan.cap == 0);
}

static json_t *scores_of(const struct course *course, const struct schema *schema)
{
    const struct validation *validation = &course->validation;
    const double unit = schema_units_per_step(schema);
    return json_pack("{sI so so so so}", "failures", (json_int_t)validation->failures, "rmse",
                     json_measure(validation->rmse * unit), "baseline_rmse",
                     json_measure(validation->baseline_rmse * unit), "coverage",
                     json_measure(validation->coverage), "width",
                     json_measure(validation->width * unit));
}

/* What users should know about the intervals, or null. */
static json_t *interval_note(const struct course *course, gboolean life_law)
{
    const size_t held_out = course->validation.failures;
    if (!course->predictor.calibrated && life_law)
        return json_sprintf("its intervals are at least as wide as the life law's, because the "
                            "LSTM's cannot be calibrated on %zu failures",
                            course->failures);
    if (!course->predictor.calibrated)
        return json_sprintf("it gives no intervals or failure probabilities: calibrating them "
                            "takes %d failures, %d of them held out, and it has %zu and %zu",
                            LEAST_FAILURES_FOR_INTERVALS, LEAST_HELD_OUT_FAILURES, course->failures,
                            held_out);
    if (held_out < CALIBRATION_ENOUGH_FAILURES)
        return json_sprintf("its intervals are widened, because only %zu failures calibrate them",
                            held_out);
    return json_null();
}

/* One training, and the file that it fills. */
struct job {
    const struct schema *schema;
    const struct life *lives;
    size_t count;
    struct training_options options;
    struct knowledge *knowledge;
    struct safetensors *file;
};

static void write_lstm(const struct job *job, const struct course *course)
{
    json_t *document = safetensors_document(job->file);
    json_object_update_new(json_object_get(document, "provenance"), network_provenance(course));
    json_object_update_new(
        document,
        json_pack("{ss so so so}", "preset", job->options.paper ? "paper" : "default", "scores",
                  scores_of(course, job->schema), "note",
                  interval_note(course, job->options.specs.life_law != NULL), "fingerprints",
                  survey_fingerprints(job->lives, job->count, job->schema->rules.sensors)));
    json_object_set_new(
        document, "baseline",
        json_pack("{sf sf}", "shape", course->baseline.shape, "scale", course->baseline.scale));
    survey_describe(course, job->schema, document);
    predictor_write(&course->predictor, job->file);
}

static void write_without_lstm(const struct job *job)
{
    const char *note =
        job->options.specs.life_law
            ? "no life has failed yet, so RUL rests on the life law alone, and its interval on the "
              "law's stated spread"
            : "no life has failed yet and there is no life law, so it gives expected values but no "
              "RUL";
    json_object_update_new(safetensors_document(job->file),
                           json_pack("{so ss so s[]}", "schema", json_deep_copy(job->schema->json),
                                     "note", note, "cap", json_measure(job->options.cap),
                                     "regimes"));
}

static struct hme_fit_options fit_options(const struct job *job)
{
    return (struct hme_fit_options){job->options.seed, job->options.cancelled,
                                    job->options.context};
}

static gboolean predict_held_out(void *context, size_t life, struct prediction *predictions)
{
    const struct course *course = context;
    if (course->held_out_by[life] == NOT_HELD_OUT)
        return FALSE;
    const struct predictor member = predictor_member(&course->predictor, course->held_out_by[life]);
    g_autofree float *state = g_new(float, predictor_state_floats(&member));
    g_autofree float *scratch = g_new0(float, predictor_scratch_floats(&member));
    predictor_replay(&member, &course->lives[life], state, scratch, predictions, NULL);
    return TRUE;
}

static gboolean check_cap(const struct course *course, GError **error)
{
    if (course_nears_failure(course->lives, course->life_count, course->predictor.cap))
        return TRUE;
    return fail(error, RULD_ERROR_INVALID,
                "no reading is within the cap of %g steps before a failure, so there is nothing to "
                "learn; check the failures' dates and units, or raise the cap",
                course->predictor.cap);
}

/* `lives` are the job's, with the LSTM's inputs as their values. */
static gboolean train_lstm(const struct job *job, const struct life *lives, GError **error)
{
    const struct course_plan plan = plan_of(&job->options);
    g_auto(course_auto) course = {0};
    if (!course_begin(&course, &plan, lives, job->count, knowledge_inputs(job->knowledge)))
        return fail(error, RULD_ERROR_FAILED, NO_MEMORY);
    if (course.predictor.regimes.count < plan.regimes)
        return fail(error, RULD_ERROR_INVALID,
                    "the readings fall into at most %zu regimes, not %zu",
                    course.predictor.regimes.count, plan.regimes);
    if (!check_cap(&course, error) || !run_epochs(&course, &job->options, error))
        return FALSE;
    if (!course_finish(&course))
        return fail(error, RULD_ERROR_FAILED, NO_MEMORY);
    if (!check_cap(&course, error)) /* it may only now have been chosen */
        return FALSE;
    write_lstm(job, &course);
    struct life_law *law = &job->knowledge->law;
    const struct hme_fit_options fitting = fit_options(job);
    law->mixture.cap = course.predictor.cap;
    return !job->options.specs.life_law ||
           life_law_fit(law, job->lives, job->count, predict_held_out, &course, &fitting, error);
}

static size_t count_steps(const struct job *job)
{
    size_t steps = 0;
    for (size_t i = 0; i < job->count; i++)
        steps += job->lives[i].steps;
    return steps;
}

static gboolean train_lstm_with_residuals(const struct job *job, GError **error)
{
    const size_t width = knowledge_inputs(job->knowledge);
    g_autofree struct life *lives = g_memdup2(job->lives, job->count * sizeof *lives);
    g_autofree float *inputs = g_try_new(float, count_steps(job) * width);
    if (!inputs)
        return fail(error, RULD_ERROR_FAILED, NO_MEMORY);
    struct knowledge_calculators calculators = knowledge_calculators_new(job->knowledge);
    for (size_t i = 0, done = 0; i < job->count; done += lives[i++].steps) {
        float *own = inputs + done * width;
        knowledge_extend(job->knowledge, &calculators, lives[i].values, lives[i].steps, own);
        lives[i].values = own;
    }
    knowledge_calculators_clear(&calculators);
    return train_lstm(job, lives, error);
}

static void inherit(struct training_options *options)
{
    const struct knowledge_specs *own = &options->previous->knowledge.specs;
    struct spec *life_law = options->specs.life_law;
    if (!options->specs.expectations)
        options->specs = *own;
    options->specs.life_law = life_law ? life_law : own->life_law;
    /* Knowledge alone has no cap because nothing could choose one, not because none is wanted. */
    if (!options->previous->has_lstm && isinf(options->cap))
        options->cap = 0;
}

static gboolean run_job(struct job *job, GError **error)
{
    const struct knowledge_specs *specs = &job->options.specs;
    const size_t failures = course_failures(job->lives, job->count);
    if (!failures && !specs->life_law && !specs->expectations)
        return fail(error, RULD_ERROR_INVALID,
                    "none of the %zu lives ended in a failure, so nothing shows how long one "
                    "lasts; training needs readings that lead up to one \"failure\" event, "
                    "and to %d for intervals, or else a life law",
                    job->count, LEAST_FAILURES_FOR_INTERVALS);
    if (!knowledge_init(job->knowledge, specs, job->schema, error))
        return FALSE;
    const struct hme_fit_options fitting = fit_options(job);
    for (size_t i = 0; i < specs->expectations; i++)
        if (!expectation_fit(&job->knowledge->expectation[i], job->lives, job->count, &fitting,
                             error))
            return FALSE;

    json_t *provenance = json_pack("{sI sI sI sI}", "lives", (json_int_t)job->count, "failures",
                                   (json_int_t)failures, "steps", (json_int_t)count_steps(job),
                                   "seed", (json_int_t)job->options.seed);
    json_object_update_new(provenance, json_deep_copy(job->options.provenance));
    json_object_update_new(safetensors_document(job->file),
                           json_pack("{ss so}", "kind", "rul", "provenance", provenance));
    if (failures)
        return job->knowledge->residuals ? train_lstm_with_residuals(job, error)
                                         : train_lstm(job, job->lives, error);
    write_without_lstm(job);
    return TRUE;
}

GBytes *model_train(const struct schema *schema, const struct life *lives, size_t count,
                    const struct training_options *options, GError **error)
{
    g_autoptr(safetensors_auto) file = safetensors_new();
    g_auto(knowledge_auto) knowledge = {0};
    struct job job = {schema, lives, count, *options, &knowledge, file};
    if (options->previous)
        inherit(&job.options);
    if (!check_options(&job.options, error) || !run_job(&job, error))
        return NULL;
    knowledge_write(&knowledge, file);
    return safetensors_to_bytes(file);
}
