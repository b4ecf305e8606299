const { test } = require("uvu");
const assert = require("uvu/assert");
const { answer } = require("../answer");

test("answer", () => assert.is(answer(), "42ms"));
test.run();
