/* The inside of a model and of its workspace, for the files of this directory. */
#pragma once

#include "daemon/model/knowledge.h"
#include "daemon/model/model.h"

/* How many steps' inputs a workspace has room for. */
#define WORKSPACE_STEPS 64

struct model {
    struct schema *schema;
    json_t *document; /* only ever read, or copied deeply */
    gboolean has_lstm;
    struct predictor predictor; /* all zeros without an LSTM */
    struct knowledge knowledge;
    size_t lstm_floats; /* with which a life's state begins; the life law's follow */
    double cap;
    struct baseline baseline; /* all zeros if there is none */
    guint32 *fingerprints;
    size_t fingerprint_count;
};

struct model_workspace {
    struct model *model;
    struct knowledge_calculators calculators;
    struct hme_answer law_answer; /* of the last step advanced */
    float *inputs;                /* [WORKSPACE_STEPS, knowledge_inputs] */
    float *scratch;               /* the predictor's */
};

/* The LSTM's inputs for one step's values; they last until `slot` of the workspace is used again.
 */
const float *workspace_inputs(struct model_workspace *workspace, size_t slot, const float *values);
