/** An item's place in a roster, by which it is taken out. */
export interface Seat<Item> {
  item: Item | undefined;
  earlier: Seat<Item> | undefined;
  later: Seat<Item> | undefined;
}

/**
 * A list for items that come and go with each request. A long-lived Set or Map will not do: V8 rebuilds its table in
 * the old generation every few deletions, and each discarded table keeps its items alive until a full collection.
 */
export class Roster<Item> {
  private latest: Seat<Item> | undefined;

  get isEmpty(): boolean {
    return this.latest === undefined;
  }

  add(item: Item): Seat<Item> {
    const seat = { item, earlier: this.latest, later: undefined };
    if (this.latest) this.latest.later = seat;
    return (this.latest = seat);
  }

  remove(seat: Seat<Item> | undefined): void {
    if (seat?.item === undefined) return;
    const { earlier, later } = seat;
    if (earlier) earlier.later = later;
    if (later) later.earlier = earlier;
    else this.latest = earlier;
    seat.item = seat.earlier = seat.later = undefined;
  }

  newestFirst(): Item[] {
    const items: Item[] = [];
    for (let seat = this.latest; seat; seat = seat.earlier) items.push(seat.item!);
    return items;
  }
}
