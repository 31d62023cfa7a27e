/** @type {import('aegir').PartialOptions} */
export default {
  build: {
    bundle: false
  },
  lint: {
    files: [
      '*.js',
      '.aegir.js',
      '{benchmarks,compat,demo,examples,interop,scripts,src,stress,test}/**/*.{js,mjs,ts}',
      '!**/{node_modules,dist,target}/**'
    ]
  }
}
