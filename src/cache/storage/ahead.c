#include "ahead.h"

#include "cudaenv/core/text.h"

struct question {
    const char *name;   /* of an object, or of the folder of a listing */
    const char *prefix; /* NULL for a read */
    uint64_t offset;
    uint64_t size;
};

struct request {
    struct request *next;
    struct ce_storage *storage;
    struct question question;
    pthread_t thread;
    bool ok;
    struct ce_buf bytes;
    struct ce_objects objects;
    struct ce_error err;
};

struct ce_ahead {
    struct ce_arena *arena;
    struct ce_storage *storage;
    pthread_mutex_t mutex; /* guards the list */
    struct request *started;
};

struct ce_ahead *ce_ahead_new(struct ce_arena *arena, struct ce_storage *storage)
{
    struct ce_ahead *ahead = CE_NEW(arena, struct ce_ahead, 1);
    *ahead = (struct ce_ahead){arena, storage, PTHREAD_MUTEX_INITIALIZER, NULL};
    return ahead;
}

static void *run_request(void *user)
{
    struct request *self = user;
    struct ce_storage *storage = self->storage;
    const struct question *asked = &self->question;
    self->ok = asked->prefix
                   ? storage->list(storage, asked->name, asked->prefix, &self->objects, &self->err)
                   : storage->read(storage, asked->name, asked->offset, asked->size, &self->bytes,
                                   &self->err);
    return NULL;
}

/* Where the system refuses a thread, the request is sent when its answer is needed. */
static void start(struct ce_ahead *ahead, struct question question)
{
    struct request *request = CE_NEW(ahead->arena, struct request, 1);
    *request = (struct request){.storage = ahead->storage, .question = question};
    if (pthread_create(&request->thread, NULL, run_request, request) != 0)
        return;
    pthread_mutex_lock(&ahead->mutex);
    request->next = ahead->started;
    ahead->started = request;
    pthread_mutex_unlock(&ahead->mutex);
}

void ce_ahead_start_read(struct ce_ahead *ahead, const char *name, uint64_t offset, uint64_t size)
{
    start(ahead, (struct question){name, NULL, offset, size});
}

void ce_ahead_start_list(struct ce_ahead *ahead, const char *folder, const char *prefix)
{
    start(ahead, (struct question){.name = folder, .prefix = prefix});
}

static bool is_same(const struct question *a, const struct question *b)
{
    return ce_equal(a->name, b->name) && a->offset == b->offset && a->size == b->size &&
           (a->prefix && b->prefix ? ce_equal(a->prefix, b->prefix) : a->prefix == b->prefix);
}

/* Waits for the request with this question, or with NULL for any. Returns NULL if there is none. */
static struct request *take(struct ce_ahead *ahead, const struct question *question)
{
    pthread_mutex_lock(&ahead->mutex);
    struct request **link = &ahead->started;
    while (*link && question && !is_same(&(*link)->question, question))
        link = &(*link)->next;
    struct request *request = *link;
    if (request)
        *link = request->next;
    pthread_mutex_unlock(&ahead->mutex);
    if (request)
        pthread_join(request->thread, NULL);
    return request;
}

static bool conclude(struct request *request, struct ce_error *err)
{
    ce_buf_free(&request->bytes);
    if (!request->ok)
        *err = request->err;
    return request->ok;
}

bool ce_ahead_read(struct ce_ahead *ahead, const char *name, uint64_t offset, uint64_t size,
                   struct ce_buf *bytes, struct ce_error *err)
{
    struct request *request = take(ahead, &(struct question){name, NULL, offset, size});
    if (!request)
        return ahead->storage->read(ahead->storage, name, offset, size, bytes, err);
    ce_buf_add_bytes(bytes, ce_buf_text(&request->bytes), request->bytes.size);
    return conclude(request, err);
}

bool ce_ahead_list(struct ce_ahead *ahead, const char *folder, const char *prefix,
                   struct ce_objects *objects, struct ce_error *err)
{
    struct request *request = take(ahead, &(struct question){.name = folder, .prefix = prefix});
    if (!request)
        return ahead->storage->list(ahead->storage, folder, prefix, objects, err);
    CE_EACH (object, &request->objects)
        CE_PUSH(ahead->arena, objects, *object);
    return conclude(request, err);
}

void ce_ahead_drop(struct ce_ahead *ahead)
{
    for (struct request *request; (request = take(ahead, NULL));)
        ce_buf_free(&request->bytes);
}
