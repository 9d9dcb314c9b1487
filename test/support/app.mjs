import main from './app-tools.cjs';

await main((name) => import(name));
