/**
 * A subclass's private fields land on the object that is given to this constructor. So state can ride on an object of
 * the app's, unseen by any log or reflection, and far more cheaply than in a WeakMap.
 */
// oxlint-disable-next-line typescript/no-extraneous-class -- the constructor's result is all that it is for
export class Stamp {
  constructor(target: object) {
    return target;
  }
}
