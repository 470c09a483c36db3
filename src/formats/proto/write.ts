import { fail } from "../../ir/error.js";
export const writeBinaryProto = (_input: unknown, _options: unknown): never => fail("writeBinaryProto is to come");
export const writeTextProto = (_input: unknown, _options: unknown): never => fail("writeTextProto is to come");
export const writeTextHloProto = (_module: unknown, _options: unknown): never => fail("writeTextHloProto is to come");
