/* What a heterogeneous mixture of experts is made of, before any data. Plain data. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "core/hme/validity.h"

#define HME_INPUTS 64
#define HME_EXPERTS 32
#define HME_HIDDEN 256

/* A network with one hidden layer, over some of the mixture's inputs. */
struct hme_network_shape {
    size_t hidden;
    size_t inputs;
    uint8_t input[HME_INPUTS];
};

/* Knowledge holds wherever it is valid, and a learned expert near the training data. One that is
 * both is a learned correction, added to the known value. */
struct hme_expert {
    bool known;   /* the caller supplies a value */
    bool learned; /* it has a network, which is fitted here */
    struct hme_network_shape network;
    size_t ranges;
    struct validity_range range[HME_INPUTS];
};

struct hme_shape {
    size_t inputs;
    size_t experts;
    struct hme_expert expert[HME_EXPERTS];
    struct hme_network_shape gate;
    /* As the paper prints it: validity enters the E-step only, and the gate alone predicts. */
    bool as_printed;
    bool data_only; /* a baseline: it is not told the limits while it is fitted */
};

/* A network over all of a mixture's inputs. */
static inline struct hme_network_shape hme_network_over(size_t inputs, size_t hidden)
{
    struct hme_network_shape network = {.hidden = hidden, .inputs = inputs};
    for (size_t i = 0; i < inputs; i++)
        network.input[i] = (uint8_t)i;
    return network;
}
