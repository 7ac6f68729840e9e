// Keeps the Event of each lasting condition alive. Kubernetes deletes an Event an hour after its last write.
import type { LastingEvent } from '../model/event-reasons.ts';
import { MAX_REFRESH_MS } from '../model/published-wait.ts';
import type { EventSink, EventSubject } from './events.ts';

export interface Lasting {
  event: LastingEvent;
  occasion: unknown;
  firstAt: number;
  sentAt: number;
  count: number;
}

/** The pause between two refreshes starts at this, and grows with the condition's age. */
const MIN_REFRESH_MS = 15_000;

const topicOf = ({ text, topic = text }: LastingEvent): string => topic;

/** Sends those of the events that are new or due, and gives what to remember until the next call. */
export function keepAlive(
  known: Lasting[],
  events: LastingEvent[],
  { sink, subject, rollout, now }: { sink: EventSink; subject: EventSubject; rollout: unknown; now: number },
): Lasting[] {
  const kept = events.map((event): Lasting => {
    const occasion = event.occasion ?? rollout;
    const same = known.find((old) => topicOf(old.event) === topicOf(event) && old.occasion === occasion);
    const ageMs = same?.event.text === event.text ? same.sentAt - same.firstAt : 0;
    const pauseMs = Math.min(Math.max(ageMs, MIN_REFRESH_MS), MAX_REFRESH_MS);
    const sameSources = same?.event.wait?.sources.join() === event.wait?.sources.join();
    if (same && sameSources && now >= same.sentAt && now < same.sentAt + pauseMs) return same;
    const count = (same?.count ?? 0) + 1;
    sink.refresh(subject, event, occasion, count);
    return { event, occasion, firstAt: same?.firstAt ?? now, sentAt: now, count };
  });
  for (const old of known) {
    const lasts = kept.some(
      ({ event, occasion }) => topicOf(event) === topicOf(old.event) && occasion === old.occasion,
    );
    if (old.event.wait && !lasts) sink.endWait(subject, old.event, old.occasion);
  }
  return kept;
}
