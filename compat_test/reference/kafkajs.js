// @ts-check
// KafkaJS's two partitioners, behind the line protocol of Server.java.
const readline = require('node:readline')
const { Partitioners } = require('kafkajs')

/** @typedef {{op: 'version'} | {op: 'place', legacy: boolean, n: number, keys: (string | null)[]}} Request */

/**
 * @param {Request} request
 * @returns {string | number[]}
 */
function answer(request) {
  if (request.op === 'version') {
    return require('kafkajs/package.json').version
  }
  const place = request.legacy ? Partitioners.LegacyPartitioner() : Partitioners.DefaultPartitioner()
  const partitionMetadata = Array.from({ length: request.n }, (_, partitionId) => (
    { partitionId, partitionErrorCode: 0, leader: 0, replicas: [0], isr: [0] }
  ))
  return request.keys.map(key => place({
    topic: 't',
    partitionMetadata,
    message: { key: key === null ? null : Buffer.from(key, 'base64'), value: null },
  }))
}

readline.createInterface({ input: process.stdin }).on('line', line => {
  console.log(JSON.stringify({ result: answer(JSON.parse(line)) }))
})
