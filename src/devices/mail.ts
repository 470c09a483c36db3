// Send and recv. A send never waits; the nth recv from a device on a channel gets the nth send.
import type { Literal } from "../ir/literal.js";

export interface Route {
  readonly source: number;
  readonly target: number;
  readonly channel: number;
}

const nameOf = ({ source, target, channel }: Route): string =>
  `device ${source} to device ${target} on channel ${channel}`;

/** Keys are plain words, since they are both what a checkpoint stores and what an error shows. */
export class Mail {
  /** What has been sent and not yet taken, by the name of the message. */
  readonly messages = new Map<string, Literal>();
  /** The name of the message that each unfinished recv is for, by its device and ticket. */
  readonly expected = new Map<string, string>();
  /** How many sends and recvs each route has had, and how many tickets each device. */
  readonly counters = new Map<string, number>();

  /** Gives the message's name. */
  send(route: Route, value: Literal): string {
    const name = `message ${this.#next(`sent from ${nameOf(route)}`)} from ${nameOf(route)}`;
    this.messages.set(name, value);
    return name;
  }

  /** Gives a ticket, never 0, which travels from the recv to its recv-done as their u32 context. */
  expect(route: Route): number {
    const ticket = (this.#next(`tickets of device ${route.target}`) % (2 ** 32 - 1)) + 1;
    this.expected.set(
      `${route.target}:${ticket}`,
      `message ${this.#next(`expected from ${nameOf(route)}`)} from ${nameOf(route)}`,
    );
    return ticket;
  }

  messageFor(device: number, ticket: number): string | undefined {
    return this.expected.get(`${device}:${ticket}`);
  }

  take(device: number, ticket: number): Literal | undefined {
    const name = this.messageFor(device, ticket) ?? "";
    const value = this.messages.get(name);
    this.expected.delete(`${device}:${ticket}`);
    this.messages.delete(name);
    return value;
  }

  #next(counter: string): number {
    const count = this.counters.get(counter) ?? 0;
    this.counters.set(counter, count + 1);
    return count;
  }
}
