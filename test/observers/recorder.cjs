// Runs in the child. Gives streamscope's exports and `record(body, options)`, which notes all that an observer gets.
module.exports = async ({ load }) => {
  const streamscope = await load('streamscope');
  async function record(body, options) {
    const events = [];
    const stop = streamscope.observe((event) => events.push(event), options);
    const outcome = {};
    try {
      outcome.value = await body();
    } catch (error) {
      outcome.thrown = error.constructor.name;
    }
    await streamscope.drain();
    stop();
    const plain = (event) => (event.error ? { ...event, error: event.error.constructor.name } : event);
    return { ...outcome, events: events.map(plain) };
  }
  return { ...streamscope, record };
};
