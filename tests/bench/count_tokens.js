// Prints the o200k_base count of each sample in a data folder, for search.py's --counts.
const fs = require("fs");
const { countTokens } = require("gpt-tokenizer/encoding/o200k_base");

const rows = (name) =>
  fs.readFileSync(`${process.argv[2]}/${name}`, "utf8").trim().split("\n").map((line) => JSON.parse(line));
const texts = [
  ...rows("tools.jsonl").map((row) => JSON.stringify(row.tool)),
  ...rows("results.jsonl").map((row) => row.text),
];
console.log(JSON.stringify(texts.map((text) => countTokens(text, { disallowedSpecial: new Set() }))));
