import manifest from '../../package.json';

export const PRODUCT_NAME: string = manifest.name;
export const PRODUCT_VERSION: string = manifest.version;
