#include "tests/support/nats_queue.h"

#include "tests/support/expect.h"

#include <nats/nats.h>

static struct queue describe(jsCtx *context, const jsStreamInfo *stream)
{
    struct queue queue = {.replicas = (size_t)stream->Config->Replicas};
    if (stream->Cluster && stream->Cluster->Leader)
        queue.leader = format("%s", stream->Cluster->Leader);
    natsMsg *offer = NULL;
    if (stream->State.Msgs &&
        !js_GetMsg(&offer, context, stream->Config->Name, stream->State.LastSeq, NULL, NULL))
        queue.last_offer = format("%.*s", natsMsg_GetDataLength(offer), natsMsg_GetData(offer));
    natsMsg_Destroy(offer);
    return queue;
}

static struct queue visit(const char *url, bool empties)
{
    natsConnection *connection = NULL;
    jsCtx *context = NULL;
    jsStreamInfoList *streams = NULL;
    assert_false(natsConnection_ConnectTo(&connection, url) ||
                 natsConnection_JetStream(&context, connection, NULL));
    struct queue queue = {0};
    (void)js_Streams(&streams, context, NULL, NULL);
    for (int i = 0; streams && i < streams->Count; i++) {
        const char *name = streams->List[i]->Config->Name;
        if (!strstr(name, "offers"))
            continue;
        assert_false(empties && js_PurgeStream(context, name, NULL, NULL));
        queue = describe(context, streams->List[i]);
    }
    jsStreamInfoList_Destroy(streams);
    jsCtx_Destroy(context);
    natsConnection_Destroy(connection);
    (void)nats_CloseAndWait(0);
    return queue;
}

struct queue queue_inspect(const char *url)
{
    return visit(url, false);
}

void queue_empty(const char *url)
{
    visit(url, true);
}
