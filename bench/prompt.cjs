const SENTENCES =
  'The keeper wrote "all is well" in the log.\nThe lamp went on turning, and the ships went by in the night. ';

/** Prose with the quotes and line ends that JSON must escape. */
module.exports = (bytes) => SENTENCES.repeat(Math.ceil(bytes / SENTENCES.length));
