/* The trainer's saved state: its weights, and then isofeed's checkpoint. They
 * share one file, so that a kill cannot leave them at different steps. */

#ifndef EXAMPLES_C_STATE_H_
#define EXAMPLES_C_STATE_H_

#include <isofeed/c.h>

/* Leaves `weights` and `checkpoint` as they are if the file does not exist. */
isofeed_error* LoadState(const char* path, float* weights,
                         isofeed_checkpoint** checkpoint);

isofeed_error* SaveState(const char* path, const float* weights,
                         const isofeed_checkpoint* checkpoint);

#endif /* EXAMPLES_C_STATE_H_ */
