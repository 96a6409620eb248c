import assert from "node:assert/strict";
import { test } from "node:test";
import { Digits } from "../../../src/howsure/report/explorer/script/digits.js";
import { typedNumber } from "../../../src/howsure/report/explorer/script/view/numbers.js";
import { Words } from "../../../src/howsure/report/explorer/script/words.js";

test("only a difference of 0 reads as 0, and its ends are rounded outward", () => {
  const digits = new Digits({ kept: 13, plain: [1e-5, 1e15] });
  assert.deepEqual(digits.points({ value: 0.1, low: 0.00037, high: 0.201 }), ["+10", "+0.03", "+21"]);
  assert.deepEqual(digits.points({ value: -0.002, low: -0.101, high: 0 }), ["−0.2", "−11", "0"]);
});

test("a name that looks like a place in a sentence stays as it is", () => {
  const words = new Words({ variables: [], rules: { wording: { pair: "{one} or {other}" } } });
  assert.equal(words.text("pair", { one: "{other}", other: "$& {one}" }), "{other} or $& {one}");
});

test("a typed number may have a decimal comma, unless that could mark thousands", () => {
  const typed = ["61,5", " −3 ", "0,125", "1e3", "1,250", "1,2,3", "0x10", "", "ten"];
  assert.deepEqual(typed.map(typedNumber), [61.5, -3, 0.125, 1000, null, null, null, null, null]);
});
