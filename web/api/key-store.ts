/** Keeps the key that signs passes. IndexedDB can hold it in a form that a script can use but cannot read or send. */

export interface PassKey {
  /** The part of its passes that comes before the signature. */
  claims: string;
  key: CryptoKey;
}

const NAME = 'society-pass-key';

async function inStore<Result>(mode: IDBTransactionMode, use: (store: IDBObjectStore) => IDBRequest): Promise<Result> {
  const database = await new Promise<IDBDatabase>((resolve, reject) => {
    const opening = indexedDB.open(NAME);
    opening.onupgradeneeded = () => opening.result.createObjectStore(NAME);
    opening.onsuccess = () => resolve(opening.result);
    opening.onerror = () => reject(opening.error);
  });
  return new Promise<Result>((resolve, reject) => {
    const transaction = database.transaction(NAME, mode);
    const request = use(transaction.objectStore(NAME));
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  }).finally(() => database.close());
}

export const loadKey = (): Promise<PassKey | undefined> => inStore('readonly', (store) => store.get(NAME));
export const saveKey = (key: PassKey): Promise<unknown> => inStore('readwrite', (store) => store.put(key, NAME));
