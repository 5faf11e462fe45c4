export default {
  async queue(batch, env) {
    for (const message of batch.messages) {
      await env.ORDERS.put(message.id, JSON.stringify(message.body));
    }
  },
};
