// Writes schemas.json. Run `npm install zod@4.6.7 zod-to-json-schema@3.25.2`, then `node record.mjs`.
import { writeFileSync } from "node:fs";
import * as z from "zod";
import * as z3 from "zod/v3";
import { zodToJsonSchema } from "zod-to-json-schema";

const tree = z.object({ name: z.string(), get children() { return z.array(tree).max(2); } });
const pet = (kind) => z.object({ kind: z.literal(kind), age: z.int().min(0).max(30) });
const zod4 = [
  z.email(), z.email().max(40), z.uuid(), z.url(), z.ipv4(), z.ipv6(), z.cidrv4(), z.base64(), z.cuid2(), z.e164(),
  z.iso.datetime(), z.iso.datetime({ offset: true }), z.iso.date(), z.iso.time(), z.iso.duration(),
  z.string().startsWith("a").endsWith("b").min(3), z.string().includes("x").max(9), z.string().lowercase(),
  z.int(), z.int().positive(), z.int32(), z.number().gt(-1.5).lte(2), z.number().multipleOf(5), z.float32(), z.float64(),
  z.record(z.string(), z.number()), z.record(z.enum(["a", "b"]), z.boolean()), z.partialRecord(z.enum(["a", "b"]), z.null()),
  z.tuple([z.string()], z.number()), z.tuple([z.int(), z.boolean().optional()]), z.array(z.any()).length(2),
  z.discriminatedUnion("kind", [pet("cat"), pet("dog")]), z.union([z.string(), z.int()]).nullable(),
  z.looseObject({ a: z.int(), ab: z.string().default("x").describe("Some text."), c: z.never().optional() }),
  z.object({ a: z.literal([1, "1", null]) }).catchall(z.boolean()), z.templateLiteral([z.int(), "px"]), z.json(), tree,
];
const shared = z3.object({ x: z3.number().min(0).max(1) });
const zod3 = [
  z3.object({ one: shared, two: shared.nullable(), three: z3.string().email().optional() }),
  z3.tuple([z3.string().datetime(), z3.number().int().negative()]),
  z3.intersection(z3.object({ a: z3.string().length(2) }), z3.object({ b: z3.enum(["x", "y"]) })),
  z3.set(z3.enum(["x", "y", "z"])).min(2), z3.array(z3.string().regex(/^\d{2}$/).optional()).nonempty(),
];
const schemas = [...zod4.map((s) => z.toJSONSchema(s)), ...zod3.map((s) => zodToJsonSchema(s))];
writeFileSync("schemas.json", `[\n${schemas.map((s) => JSON.stringify(s)).join(",\n")}\n]\n`);
