// An array's type does not say how many axes it has. So each entry of its plain values is typed as both an element and
// a list of entries, which no real value is. Methods that take an entry from the user must take a plain element too.

/** Plain values, nested as deep as the array has axes. */
export type Nested<Item> = PlainMethods<Item> & (Item & Nested<Item>)[];

type Visit<Item> = [value: Item & Nested<Item>, index: number, list: Nested<Item>];

/** These come before `Array`'s own, and those that give a list keep its type. */
interface PlainMethods<Item> {
  reduce<Result>(fold: (result: Item & Nested<Item>, ...visit: Visit<Item>) => Result): Result;
  reduceRight<Result>(fold: (result: Item & Nested<Item>, ...visit: Visit<Item>) => Result): Result;
  includes(value: Item, from?: number): boolean;
  indexOf(value: Item, from?: number): number;
  lastIndexOf(value: Item, from?: number): number;
  slice(start?: number, end?: number): Nested<Item>;
  filter(test: (...visit: Visit<Item>) => unknown): Nested<Item>;
  flat(depth?: number): Nested<Item>;
}
