/* The entries of a folder, as they were when a module began to list it. */
#ifndef INGOT_RUNTIME_WASI_LISTING_H_
#define INGOT_RUNTIME_WASI_LISTING_H_

typedef struct Listing Listing;

/* It accepts null. */
void ingot_free_listing(Listing* listing);

#endif /* INGOT_RUNTIME_WASI_LISTING_H_ */
