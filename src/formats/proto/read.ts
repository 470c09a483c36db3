import { fail } from "../../ir/error.js";
export const readBinaryProto = (_input: unknown, _options: unknown): never => fail("readBinaryProto is to come");
export const readTextProto = (_input: unknown, _options: unknown): never => fail("readTextProto is to come");
