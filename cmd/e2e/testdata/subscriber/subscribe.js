// Subscribes with the pubsubhubbub package, and prints each event as a line.
// Usage: node subscribe.js PORT HUB TOPIC
'use strict';

const [port, hub, topic] = process.argv.slice(2);

// No secret: this release sends the hub one, and checks signatures with another.
const subscriber = require('pubsubhubbub').createServer({ callbackUrl: `http://127.0.0.1:${port}/` });

subscriber.on('listen', () => subscriber.subscribe(topic, hub));
subscriber.on('subscribe', (event) => console.log('subscribed', event.topic));
subscriber.on('denied', (event) => console.log('denied', event.error));
subscriber.on('feed', (event) => console.log('received', event.topic, JSON.stringify(event.feed.toString())));
subscriber.listen(Number(port), '127.0.0.1');
