// Plain files, changes to logs, and transactions that hold both.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import { test } from "node:test";

import { fileText, fresh } from "./sandbox.mjs";

const CHATS = { logs: { "chats/*": { id: "/id" } } };

test("a file's bytes come back as they went in", async (t) => {
  const store = fresh(t, { files: ["attachments/**"] });
  const [file, bytes] = [store.file("attachments/package.json"), randomBytes(3_000_001)];
  const given = new Uint8Array(bytes);
  const writing = file.put(given);
  given.fill(0);
  const { revision } = await writing;
  assert.ok(bytes.equals(readFileSync(file.path)) && bytes.equals(file.get()));
  assert.ok([...file.chunks()].length > 1);

  file.putSync(["é", "", bytes.subarray(0, 0), Buffer.from("!")].values(), {
    ifRevision: revision,
  });
  assert.deepEqual([file.text(), file.history().length], ["é!", 2]);
  await assert.rejects(file.put("", { ifRevision: null }), { code: "conflict" });
  await file.undo();
  assert.equal(file.revision(), revision);

  await file.copy("copy.bin");
  file.renameSync("moved.bin");
  await store.file("copy.bin").remove();
  assert.deepEqual(
    store.files().map(({ name, bytes }) => [name, bytes]),
    [["moved.bin", 3_000_001]],
  );
  assert.throws(() => file.get(), { code: "not_found" });
});

test("content that is no bytes, or whose source fails, writes nothing", async (t) => {
  const store = fresh(t);
  const [file, failure] = [store.file("a.md"), new Error("from the app")];
  function* failing() {
    yield "start";
    throw failure;
  }
  for (const wrong of [undefined, null, 5, {}, [1, 2], new Uint16Array(1), "\ud83d"]) {
    await assert.rejects(file.put(wrong), { code: "usage" });
    assert.throws(() => store.transactionSync((tx) => tx.putFile(file, wrong)), { code: "usage" });
  }
  await assert.rejects(file.put(failing()), (error) => error === failure);
  await assert.rejects(store.file("s.json").put("{}"), { code: "invalid" });
  assert.equal(file.exists(), false);
});

test("logs and documents are renamed, copied and edited", async (t) => {
  const store = fresh(t, CHATS);
  const [a, b] = [store.log("chats/a"), store.log("chats/b")];
  await a.appendAll([{ id: 1 }, { id: 2, old: true }, { id: 3 }]);
  await a.copy("chats/fork");
  await a.rename("chats/b");
  await assert.rejects(b.rename("chats/fork"), { code: "exists" });
  await assert.rejects(b.delete(), { code: "usage" });
  assert.deepEqual(await b.delete({ old: true }), { deleted: 1 });
  await b.replace(3, { id: 3, text: "edited" });
  assert.throws(() => b.replaceSync("3", { id: "3" }), { code: "not_found" });
  assert.deepEqual([...b], [{ id: 1 }, { id: 3, text: "edited" }]);
  assert.deepEqual([a.count(), store.log("chats/fork").count()], [0, 3]);

  await store.document("one").put([1]);
  await store.document("one").rename("two");
  store.document("two").copySync("three");
  assert.deepEqual([store.document("one").exists(), store.document("three").get()], [false, [1]]);
});

test("a transaction changes logs, documents and files together or not at all", async (t) => {
  const store = fresh(t, CHATS);
  await store.log("chats/a").appendAll([{ id: 1 }, { id: 2 }]);
  const change = (tx) => {
    tx.rename(store.log("chats/a"), "chats/b");
    tx.deleteRecords("chats/b", "id=1");
    tx.replaceRecord("chats/b", 2, { id: 2, image: "b.png" });
    tx.putFile("a.png", Uint8Array.of(0, 255));
    tx.rename(store.file("a.png"), "b.png");
    tx.put("index", ["b"]);
    tx.copy("index", "backup");
    return [tx.getFile("a.png"), [...tx.getFile("b.png")]];
  };
  const calledOff = store.transaction((tx) => (change(tx), tx.test("index", "/0", "a")));
  await assert.rejects(calledOff, { code: "conflict" });
  assert.deepEqual([store.files(), store.log("chats/a").count()], [[], 2]);

  const { value, deleted } = await store.transaction(change);
  assert.deepEqual([value, deleted], [[undefined, [0, 255]], 1]);
  assert.deepEqual([...store.log("chats/b")], [{ id: 2, image: "b.png" }]);
  assert.deepEqual(store.document("backup").get(), ["b"]);
});

test("a removal in a transaction reaches the log or the file, or fails", async (t) => {
  const store = fresh(t);
  const [log, file] = [store.log("chat"), store.file("MEMORY.md")];
  for (const target of ["chat.jsonl", log]) {
    await log.append({});
    await store.transaction((tx) => tx.remove(target));
    assert.deepEqual(store.logs(), []);
  }
  await file.put("notes");
  assert.throws(() => store.transactionSync((tx) => tx.remove("MEMORY.md")), { code: "usage" });
  assert.equal(fileText(file), "notes");
  await store.transaction((tx) => tx.remove(file));
  assert.equal(file.exists(), false);
});

test("a transaction with a key is applied once", async (t) => {
  const store = fresh(t);
  const add = (by) => [{ op: "increment", doc: "stock", path: "sold", by }];
  assert.equal((await store.commit(add(1), { once: "a" })).replayed, false);
  assert.equal(store.commitSync(add(1), { once: "a" }).replayed, true);
  await assert.rejects(store.commit(add(2), { once: "a" }), { code: "id_conflict" });
  for (const isKnown of [false, true]) {
    const { value, replayed } = await store.transaction((tx) => {
      tx.increment("stock", "sold");
      return tx.once("b", { item: "tea" });
    });
    assert.deepEqual([value, replayed], [isKnown, isKnown]);
  }
  assert.equal(store.document("stock").get("sold"), 2);
});
