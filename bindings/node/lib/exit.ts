// A process that ends checkpoints its open stores, which `process.exit` would not let Node do.

import type { StoreChannel } from "./channel";

const open = new Set<WeakRef<StoreChannel>>();
const forget = new FinalizationRegistry<WeakRef<StoreChannel>>((it) => open.delete(it));
let isListening = false;

export function checkpointAtExit(channel: StoreChannel): void {
  const reference = new WeakRef(channel);
  open.add(reference);
  forget.register(channel, reference);
  if (!isListening) process.on("exit", checkpointAll);
  isListening = true;
}

function checkpointAll(): void {
  for (const reference of open) {
    const channel = reference.deref();
    // A write that is under way holds the lock. The next process to open the store recovers it.
    if (channel && !channel.isClosed && channel.worker.isIdle) channel.direct("store.before_exit");
  }
}
