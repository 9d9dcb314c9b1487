import json5 from 'json5';

export const { parse } = json5;
