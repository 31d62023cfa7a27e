/** @type {import('aegir').PartialOptions} */
export default {
  build: {
    bundle: false
  },
  lint: {
    files: [
      '*.js',
      '.aegir.js',
      '{benchmarks,demo,examples,interop,models,scripts,src,test}/**/*.{js,mjs,ts}',
      'native/{*.js,js/*.ts,test/**/*.ts}',
      '!**/{node_modules,dist,target}/**'
    ]
  }
}
