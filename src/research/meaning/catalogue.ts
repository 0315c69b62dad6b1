/** The local models, pinned to the bytes that were measured. */

export interface ModelFile {
  /** In the repository, and below the model's folder in the cache. */
  readonly path: string;
  readonly bytes: number;
  readonly sha256: string;
}

export interface LocalModel {
  readonly role: 'embedder' | 'judge';
  /** On Hugging Face. */
  readonly repository: string;
  readonly revision: string;
  readonly licence: string;
  readonly files: readonly ModelFile[];
}

const file = (path: string, bytes: number, sha256: string): ModelFile => ({ path, bytes, sha256 });

export const EMBEDDING_MODEL: LocalModel = {
  role: 'embedder',
  repository: 'Xenova/all-MiniLM-L6-v2',
  revision: '751bff37182d3f1213fa05d7196b954e230abad9',
  licence: 'Apache-2.0',
  files: [
    file('tokenizer_config.json', 366, '9261e7d79b44c8195c1cada2b453e55b00aeb81e907a6664974b4d7776172ab3'),
    file('tokenizer.json', 711_661, 'da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0'),
    file('onnx/model_quantized.onnx', 22_972_370, 'afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1'),
  ],
};

export const ENTAILMENT_MODEL: LocalModel = {
  role: 'judge',
  repository: 'MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli',
  revision: '6f5cf0a2b59cabb106aca4c287eed12e357e90eb',
  licence: 'MIT',
  files: [
    file('tokenizer_config.json', 1_284, '557b3d33d3f41b81ad769244e506549e98a1857d41dd58160aacd4d98d710b5a'),
    file('tokenizer.json', 8_656_646, '05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202'),
    file('model.safetensors', 368_877_646, '06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707'),
  ],
};

export const LOCAL_MODELS: readonly LocalModel[] = [EMBEDDING_MODEL, ENTAILMENT_MODEL];

/** The judge also needs the embedder, with which it chooses what to read. */
export const modelsFor = (role: LocalModel['role']): readonly LocalModel[] =>
  role === 'judge' ? LOCAL_MODELS : [EMBEDDING_MODEL];

export const bytesOf = (files: readonly { bytes: number }[]): number =>
  files.reduce((sum, { bytes }) => sum + bytes, 0);

/** In the hub's own unit, and never 0 for a file that has any size. */
export const megabytes = (bytes: number): string => `${Math.ceil(bytes / 1e6)} MB`;
