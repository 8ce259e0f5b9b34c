/* A network between given numbers of inputs and outputs. Its parameters are one array, theta, which
 * holds each layer's weights [outputs,inputs] and then its bias. */
#ifndef COF_MODEL_MAP_NETWORK_NET_H
#define COF_MODEL_MAP_NETWORK_NET_H

#include "runtime/base/archive.h"
#include "runtime/base/random.h"
#include "runtime/model/map/network/layers.h"

typedef struct {
    const cof_network *network;
    long inputs, outputs;
} cof_net;

/* The length of Adam's steps for weights. */
#define COF_NET_RATE 0.003

long cof_net_size(const cof_net *net); /* of theta */

/* How many rows to pass at a time: a thread's share of a minibatch, if there are minibatches. */
long cof_net_block(long batch);

/* To and from layers/N/weights and bias, under `folder`. */
void cof_net_put(const cof_net *net, const double *theta, const cof_folder *folder);
cof_status cof_net_get(const cof_net *net, cof_arena *arena, const cof_folder *folder,
                       const double **theta);

/* One thread's pass. The caller fills `in`, reads `out`, fills `d_out` and reads `d_in`. */
typedef struct {
    cof_net net;
    long capacity, rows; /* the most rows in a pass, and those of the last */
    cof_layer *layers;
    double *in, *d_in;   /* [capacity,inputs]; d_in is NULL unless asked for */
    double *out, *d_out; /* [capacity,outputs] */
} cof_net_pass;

cof_status cof_net_pass_init(cof_net_pass *pass, cof_arena *arena, const cof_net *net,
                             long capacity, bool wants_d_in);
void cof_net_forward(cof_net_pass *pass, const double *theta, long rows);

/* For the rows of the last forward pass. Adds to d_theta, which may be NULL. */
void cof_net_backward(cof_net_pass *pass, double *d_theta);

/* Random hidden layers, and a last layer that gives the targets T [rows,outputs] from pass->in as
 * nearly as it can. */
cof_status cof_net_start(cof_net_pass *pass, cof_context *context, long rows, const double *T,
                         cof_random *random, double *theta);

/* The preconditioner of theta for an objective over `total` rows like those of the last forward
 * pass, whose curvature along each of a row's outputs is curvature [outputs]. Afterwards the mean
 * square of each column of d_in estimates the curvature along that input. */
void cof_net_steps(cof_net_pass *pass, const double *curvature, double total, double *step);

#endif
